//go:build !(amd64 || arm64) || purego || race

package raw

// Has128 reports whether the 128-bit functions may be called.
func Has128() bool { return false }

const no128 = "spinwright: no 128-bit instruction in this build"

// Load128 must not be called.
func Load128(*[2]uint64) (first, second uint64) { panic(no128) }

// Store128 must not be called.
func Store128(_ *[2]uint64, _, _ uint64) { panic(no128) }

// CompareAndSwap128 must not be called.
func CompareAndSwap128(_ *[2]uint64, _, _, _, _ uint64) bool { panic(no128) }
