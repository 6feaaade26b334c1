package carry

import (
	"fmt"
	"unsafe"

	"golang.org/x/sys/cpu"
)

// The library uses a few names from golang.org/x/sys, of which the user's module may have
// an older version, or none. The copy has stand-ins for those. It is built for the
// machine that probe is running on, so they hold what x/sys has told probe.
const standInDir = "internal/standin/"

const cpuStandIn = `package cpu

type CacheLinePad struct{ _ [%d]byte }

var X86 = struct{ HasCX16, HasAVX bool }{%t, %t}

var ARM64 = struct{ HasATOMICS, HasLRCPC bool }{%t, %t}
`

func standIns(features bool) map[string][]byte {
	x86, arm := &cpu.X86, &cpu.ARM64
	files := systemStandIns(features)
	files[standInDir+"cpu/cpu.go"] = fmt.Appendf(nil, cpuStandIn, unsafe.Sizeof(cpu.CacheLinePad{}),
		features && x86.HasCX16, features && x86.HasAVX, features && arm.HasATOMICS, features && arm.HasLRCPC)
	return files
}
