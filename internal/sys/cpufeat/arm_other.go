//go:build !arm64 || !(linux || darwin)

package cpufeat

import "golang.org/x/sys/cpu"

func hasLRCPC() bool { return cpu.ARM64.HasLRCPC }
func hasLSE2() bool  { return false }
func hasSB() bool    { return false }

func hasEventStream() bool { return false }
