// Package route spreads goroutines over a few targets, and moves those that collide.
//
// Go has no cheap way to ask which CPU or goroutine is running, so the address of
// the stack stands in. A goroutine that collides changes its own route, which
// mostly leaves the others alone. A wrong route costs only time.
package route

// hash mostly differs between goroutines, and mostly stays the same for one. It is Fibonacci hashing, whose high bits are the good ones.
func hash() uint32 {
	const minStackBits, golden = 11, 0x9e3779b97f4a7c15
	return uint32(uint64(Stack()>>minStackBits) * golden >> 32)
}
