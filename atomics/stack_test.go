package atomics_test

import (
	"testing"

	"github.com/spinwright/spinwright/atomics"
	"github.com/spinwright/spinwright/internal/test/testkit"
)

func TestExampleStackUnderContention(t *testing.T) {
	s := &stack{next: make([]atomics.Uint64, 4)}
	var taken [4]atomics.Flag
	for n := range uint64(3) {
		s.push(n + 1)
	}
	testkit.Hammer(t, 4, 20_000, func(int) {
		for _, n := range []uint64{s.pop(), s.pop()} {
			if n != 0 {
				if taken[n].TestAndSet() {
					t.Errorf("%d was popped twice", n)
				}
				taken[n].Clear()
				s.push(n)
			}
		}
	})
	if sum := s.pop() + s.pop() + s.pop(); sum != 6 || s.pop() != 0 {
		t.Errorf("the numbers add up to %d", sum)
	}
}
