package model

import (
	"time"
	"unsafe"
)

// Any number of CPUs may have a line to read it, and one alone to write it. A CPU that
// lacks it fetches it, and that is a move unless nobody has had the line. Caches never fill.
const (
	lineSize = 64

	transferTime = 50 * time.Nanosecond
	loadTime     = 1 * time.Nanosecond
	writeTime    = 5 * time.Nanosecond // as a locked instruction
)

// holders has a bit for each CPU.
type holders [MaxCPUs / 64]uint64

var (
	lines = map[uintptr]*holders{}
	moves int
)

// Moves returns how many lines have moved so far.
func Moves() int { return moves }

// Access gets the caller the line of an address. No other CPU runs between its return and the access itself.
func Access(addr unsafe.Pointer, write bool) {
	catchUp()
	var alone holders
	word, bit := current.id/64, uint64(1)<<(current.id%64)
	alone[word] = bit

	line := lines[uintptr(addr)/lineSize]
	if line == nil {
		line = new(alone)
		lines[uintptr(addr)/lineSize] = line
	}
	if line[word]&bit == 0 || write && *line != alone {
		moves++
		Spend(transferTime)
		catchUp()
	}
	if write {
		*line = alone
		Spend(writeTime)
	} else {
		line[word] |= bit
		Spend(loadTime)
	}
}

// Word is what atomic operations apply to.
type Word interface {
	~uint32 | ~int32 | ~uint64 | ~int64 | ~uintptr
}

// An Order makes no difference here.
type Order uint8

// SeqCst is the only one.
const SeqCst Order = 0

// Load is an atomic load.
func Load[T Word](addr *T, _ Order) T {
	Access(unsafe.Pointer(addr), false)
	return *addr
}

// Store is an atomic store.
func Store[T Word](addr *T, value T, _ Order) {
	Access(unsafe.Pointer(addr), true)
	*addr = value
}

// Update is a read-modify-write. It takes the line even if f says not to write.
func Update[T Word](addr *T, _ Order, f func(old T) (T, bool)) (old T) {
	Access(unsafe.Pointer(addr), true)
	old = *addr
	if value, ok := f(old); ok {
		*addr = value
	}
	return old
}
