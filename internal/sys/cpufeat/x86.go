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

// hasCheapLocked knows one such family, that of Zen 3 and Zen 4. A locked
// instruction takes about 3 ns on Zen 3, and 6.5 ns on Zen 5.
func hasCheapLocked() bool {
	const zen3And4 = 0x19
	_, vendor, _, _ := amd64.CPUID(0, 0)
	signature, _, _, _ := amd64.CPUID(1, 0)
	family, extendedFamily := signature>>8&0xf, signature>>20&0xff
	return vendor == authenticAMD && family+extendedFamily == zen3And4
}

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
