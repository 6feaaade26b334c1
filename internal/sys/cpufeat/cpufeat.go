// Package cpufeat decides which optional instructions the library may execute.
// The answers are fixed before main starts, so that every access to one
// variable uses the same protocol.
package cpufeat

import (
	"os"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sys/cpu"
)

// Names lists the features that SPINWRIGHT's cpu.NAME=off can turn off.
var Names = []string{"cx16", "avx", "waitpkg", "lse", "lse2", "lrcpc", "sb", "evtstrm"}

// The features. Each is false on other architectures.
var (
	CX16    = cpu.X86.HasCX16 && allowed("cx16")
	AVX     = cpu.X86.HasAVX && allowed("avx")
	LSE     = cpu.ARM64.HasATOMICS && allowed("lse")
	LSE2    = LSE && hasLSE2() && allowed("lse2")
	LRCPC   = cpu.ARM64.HasLRCPC && allowed("lrcpc")
	SB      = hasSB() && allowed("sb")
	EvtStrm = hasEventStream() && allowed("evtstrm")

	// AtomicAVX means that aligned 16-byte vector moves are atomic.
	AtomicAVX = CX16 && AVX && vendorPromisesAtomicAVX()

	// WaitPkg is a function because it may have to read a file.
	WaitPkg = sync.OnceValue(func() bool { return waitPkgAllowed && hasWaitPkg() })

	waitPkgAllowed = allowed("waitpkg")
)

// Has reports whether the feature with one of the Names may be used.
func Has(name string) bool {
	if name == "waitpkg" {
		return WaitPkg()
	}
	return map[string]bool{"cx16": CX16, "avx": AVX, "lse": LSE, "lse2": LSE2, "lrcpc": LRCPC, "sb": SB, "evtstrm": EvtStrm}[name]
}

// Present lists the features that may be used.
func Present() []string {
	return slices.DeleteFunc(slices.Clone(Names), func(name string) bool { return !Has(name) })
}

// allowed applies the last cpu.NAME setting. Package knobs reports bad ones.
func allowed(name string) bool {
	on := true
	for field := range strings.SplitSeq(os.Getenv("SPINWRIGHT"), ",") {
		key, value, _ := strings.Cut(field, "=")
		if value = strings.TrimSpace(value); strings.TrimSpace(key) == "cpu."+name && (value == "on" || value == "off") {
			on = value == "on"
		}
	}
	return on
}
