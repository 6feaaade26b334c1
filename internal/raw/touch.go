package raw

// Touch asks for the cache line of a byte, which another goroutine may be writing.
// The result means nothing, and is there so that the load is made.
//
//go:noinline
//go:norace
func Touch(addr *byte) byte { return *addr }
