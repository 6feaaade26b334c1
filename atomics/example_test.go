package atomics_test

import (
	"fmt"

	"github.com/spinwright/spinwright/atomics"
)

func ExampleUint64_Advance() {
	var flushed atomics.Uint64
	fmt.Println(flushed.Advance(100), flushed.Advance(40))
	// Output: 100 100
}

// A stack holds the numbers from 1 to len(next)-1, each at most once, as a free
// list does. The top is paired with a count of changes: without it, a pop could
// succeed after its node had been popped and pushed again.
type stack struct {
	top  atomics.Uint128 // the top number, or 0; the count of changes
	next []atomics.Uint64
}

func (s *stack) push(n uint64) {
	for {
		top, changes := s.top.Load()
		s.next[n].StoreRelaxed(top) // the compare-and-swap publishes it
		if s.top.CompareAndSwap(top, changes, n, changes+1) {
			return
		}
	}
}

func (s *stack) pop() uint64 {
	for {
		top, changes := s.top.Load()
		if top == 0 || s.top.CompareAndSwap(top, changes, s.next[top].LoadRelaxed(), changes+1) {
			return top
		}
	}
}

func ExampleUint128_stack() {
	s := &stack{next: make([]atomics.Uint64, 4)}
	s.push(1)
	s.push(3)
	fmt.Println(s.pop(), s.pop(), s.pop())
	// Output: 3 1 0
}
