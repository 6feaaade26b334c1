package goid

import (
	"sync"
	"testing"

	"github.com/spinwright/spinwright/internal/test/testkit"
)

func TestEachGoroutineHasTheNumberOfItsStackTrace(t *testing.T) {
	var seen sync.Map
	for range 10 { // so that the runtime uses its records again
		testkit.Parallel(t, 10, func(int) {
			id := Get()
			if _, twice := seen.LoadOrStore(id, true); twice || id == 0 || id != fromStack() {
				t.Errorf("got %d, and the trace has %d", id, fromStack())
			}
		})
	}
}
