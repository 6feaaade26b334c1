package u64sim_test

import (
	"fmt"

	"github.com/spinwright/spinwright/u64sim"
)

// The conformance suite in package atomics covers this type too.
func Example() {
	var position u64sim.Uint64
	position.Store(1<<32 - 1)
	fmt.Printf("%#x\n", position.Add(1))
	// Output: 0x100000000
}
