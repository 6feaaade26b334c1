//go:build lockprofile

package holdtime_test

import (
	"testing"

	"github.com/spinwright/spinwright/internal/wait/holdtime"
)

// descend has another stack for each path.
//
//go:noinline
func descend(path, depth int) {
	switch {
	case depth == 0:
		holdtime.Charge(false, 1, 1)
	case path%2 == 0:
		descend(path/2, depth-1)
	default:
		descend(path/2, depth-1)
	}
}

func TestStacksAreBoundedAndNothingIsLost(t *testing.T) {
	total := func() (holds float64) {
		for _, r := range holdtime.Records() {
			holds += r.Holds
		}
		return holds
	}
	const depth = 15
	before := total()
	for path := range 1 << depth {
		descend(path, depth)
	}
	if n := len(holdtime.Records()); n != holdtime.MostStacks+1 || total()-before != 1<<depth {
		t.Errorf("%d stacks, with %v holds", n, total()-before)
	}
}
