package route

import "unsafe"

// Stack returns an address on the calling goroutine's stack.
func Stack() uintptr {
	var onStack byte
	return uintptr(unsafe.Pointer(&onStack))
}
