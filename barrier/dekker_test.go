package barrier_test

import (
	"fmt"

	"github.com/spinwright/spinwright/atomics"
	"github.com/spinwright/spinwright/barrier"
)

// Each of two goroutines raises its own flag, and may go on if the other's is down.
func mayEnterBroken(mine, other *atomics.Uint32) bool {
	mine.StoreRelease(1)
	return other.LoadAcquire() == 0 // may happen before the store is visible
}

func mayEnter(mine, other *atomics.Uint32) bool {
	mine.StoreRelease(1)
	barrier.Full() // pairs with the same fence in the other goroutine
	return other.LoadAcquire() == 0
}

// Called one after the other, the two functions agree. Called at once, the broken
// one sometimes lets both goroutines in: "probe check" counts how often.
func ExampleFull() {
	var a, b, c, d atomics.Uint32
	fmt.Println(mayEnter(&a, &b), mayEnter(&b, &a))
	fmt.Println(mayEnterBroken(&c, &d), mayEnterBroken(&d, &c))
	// Output:
	// true false
	// true false
}
