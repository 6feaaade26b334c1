package spinwright_test

import (
	"fmt"

	"github.com/spinwright/spinwright/atomics"
	"github.com/spinwright/spinwright/barrier"
	"github.com/spinwright/spinwright/delay"
)

// One goroutine publishes a value, and another spins until it is there.
func Example() {
	var data, ready atomics.Uint64
	go func() {
		data.StoreRelaxed(42)
		barrier.Write() // DMB ISHST on arm64, and no instruction on amd64
		ready.StoreRelaxed(1)
	}()
	for ready.LoadAcquire() == 0 {
		delay.Spin() // ISB or PAUSE, or whatever you have measured to be better
	}
	fmt.Println(data.LoadRelaxed())
	// Output: 42
}
