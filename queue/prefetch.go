package queue

// Each call begins with a locked instruction, which waits for every cache miss before it. So
// calls that move one item each would fetch the ring's lines one after the other. Asked for
// together, they travel together: with distant CPUs that is a quarter faster.
const (
	lineSize = 64
	// A fourth of the smallest first-level cache, so that none is pushed out before its use.
	mostPrefetched = 8 << 10
)

// prefetch fetches the lines of the slots that e knows to be its own. e is locked.
func (e *end) prefetch() {
	n := min(e.known*e.slotSize, mostPrefetched)
	if n <= lineSize {
		return
	}
	first := e.ring[e.next*e.slotSize:]
	first = first[:min(n, len(first))]
	for _, slots := range [...][]byte{first, e.ring[:n-len(first)]} {
		if e.sends {
			claimLines(slots)
		} else {
			readLines(slots)
		}
	}
}

// claimLines is for free slots. Any pointers in those are nil already.
func claimLines(slots []byte) {
	for i := 0; i < len(slots); i += lineSize {
		slots[i] = 0
	}
}

// readLines returns a sum so that the loads are made.
//
//go:noinline
func readLines(slots []byte) (sum byte) {
	for i := 0; i < len(slots); i += lineSize {
		sum += slots[i]
	}
	return sum
}

// expectedItem returns the start of the item that a receiver is waiting for, or nil. e is locked.
func (e *end) expectedItem() *byte {
	if e.sends || e.slotSize == 0 {
		return nil
	}
	return &e.ring[e.next*e.slotSize]
}
