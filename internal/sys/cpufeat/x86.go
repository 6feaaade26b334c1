//go:build amd64 && !purego

package cpufeat

import (
	"bufio"
	"os"
	"slices"
	"strings"

	"github.com/spinwright/spinwright/arch/amd64"
)

const genuineIntel, authenticAMD = 0x756e6547, 0x68747541 // "Genu", "Auth"

func vendorPromisesAtomicAVX() bool {
	_, vendor, _, _ := amd64.CPUID(0, 0)
	return vendor == genuineIntel || vendor == authenticAMD
}

// hasWaitPkg wants both the CPU's word and the kernel's, since an emulator may
// show the host's /proc/cpuinfo and a kernel may have turned the feature off.
func hasWaitPkg() bool {
	if top, _, _, _ := amd64.CPUID(0, 0); top < 7 {
		return false
	}
	if _, _, ecx, _ := amd64.CPUID(7, 0); ecx&(1<<5) == 0 {
		return false
	}
	f, err := os.Open("/proc/cpuinfo")
	if err != nil {
		return false
	}
	defer f.Close()
	for lines := bufio.NewScanner(f); lines.Scan(); {
		if strings.HasPrefix(lines.Text(), "flags") {
			return slices.Contains(strings.Fields(lines.Text()), "waitpkg")
		}
	}
	return false
}
