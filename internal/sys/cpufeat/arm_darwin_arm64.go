package cpufeat

import "syscall"

func hasLRCPC() bool { return optional("LRCPC") }
func hasLSE2() bool  { return optional("LSE2") }
func hasSB() bool    { return optional("SB") }

func optional(name string) bool {
	v, err := syscall.SysctlUint32("hw.optional.arm.FEAT_" + name)
	return err == nil && v != 0
}
