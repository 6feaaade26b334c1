//go:build darwin || freebsd

package host

import (
	"cmp"
	"syscall"
)

func emulated() bool {
	translated, _ := syscall.SysctlUint32("sysctl.proc_translated") // Rosetta
	return translated == 1
}

func sysctl(name string) string {
	value, _ := syscall.Sysctl(name) // "" is unknown
	return value
}

func kernel() string { return sysctl("kern.osrelease") }
func brand() string  { return cmp.Or(sysctl("machdep.cpu.brand_string"), sysctl("hw.model")) }
