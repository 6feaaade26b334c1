//go:build (amd64 || arm64) && !purego && (lockdebug || lockprofile)

package goid

import (
	"math/bits"
	"unsafe"
)

// The number is a field of the runtime's record of the goroutine, and its place there changes between
// Go releases. So it is looked for at start-up, as the one word that has the number in several goroutines.
const (
	// The number has been about the 20th word, in a record of over 45.
	words = 32
	// A small number can be in any word by chance, but hardly in so many goroutines.
	witnesses = 4

	notFound = -1
)

var place = findPlace()

// record returns the runtime's record of the calling goroutine.
func record() unsafe.Pointer

//go:nocheckptr
//go:norace
func word(i int) uint64 { return *(*uint64)(unsafe.Add(record(), 8*i)) }

func findPlace() int {
	candidates, matches := ^uint32(0), make(chan uint32)
	for range witnesses {
		go func() { matches <- wordsThatMatch() }()
		candidates &= <-matches
	}
	if bits.OnesCount32(candidates) != 1 {
		return notFound
	}
	return bits.TrailingZeros32(candidates)
}

func wordsThatMatch() (set uint32) {
	id := fromStack()
	for i := range words {
		if word(i) == id {
			set |= 1 << i
		}
	}
	return set
}

// Get returns the calling goroutine's number, as stack traces show it. No other ever has the same.
func Get() uint64 {
	if place == notFound {
		return fromStack()
	}
	return word(place)
}
