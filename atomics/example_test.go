package atomics_test

import (
	"fmt"
	"sync"

	"github.com/spinwright/spinwright/atomics"
)

func ExampleUint64_Advance() {
	var flushed atomics.Uint64
	fmt.Println(flushed.Advance(100), flushed.Advance(40))
	// Output: 100 100
}

func ExampleFloat64() {
	var slowest atomics.Float64
	for _, seconds := range []float64{0.2, 1.5, 0.7} {
		slowest.Advance(seconds)
	}
	fmt.Println(slowest.Swap(0)) // report it, and begin the next interval
	// Output: 1.5
}

func ExampleFloatCounter() {
	var requests atomics.Counter
	var seconds atomics.FloatCounter
	var handlers sync.WaitGroup
	for range 8 {
		handlers.Go(func() {
			requests.Add(1)
			seconds.Add(0.25)
		})
	}
	handlers.Wait()
	fmt.Println(requests.Drain(), seconds.Drain(), seconds.Load())
	// Output: 8 2 0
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
