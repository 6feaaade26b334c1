//go:build !arm64 || !(linux || darwin)

package cpufeat

func hasLSE2() bool { return false }
func hasSB() bool   { return false }

func hasEventStream() bool { return false }
