package cpufeat

import "syscall"

func hasLSE2() bool { return optional("LSE2") }
func hasSB() bool   { return optional("SB") }

// macOS does not report the event stream. What x/sys/cpu calls by that name there is FEAT_ECV, which is another thing.
func hasEventStream() bool { return false }

func optional(name string) bool {
	v, err := syscall.SysctlUint32("hw.optional.arm.FEAT_" + name)
	return err == nil && v != 0
}
