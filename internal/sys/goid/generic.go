//go:build !(amd64 || arm64) || purego || !(lockdebug || lockprofile)

package goid

// Get returns the calling goroutine's number, as stack traces show it. No other ever has the same.
func Get() uint64 { return fromStack() }
