//go:build !amd64 || purego

package selfcheck

// On arm64 the one full fence is barrier.Full.
func assemblyFences() []namedFence { return nil }
