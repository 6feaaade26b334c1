package barrier_test

import (
	"fmt"

	"github.com/spinwright/spinwright/atomics"
	"github.com/spinwright/spinwright/barrier"
	"github.com/spinwright/spinwright/delay"
)

func Example() {
	var data, ready atomics.Uint32
	go func() {
		data.StoreRelaxed(42)
		barrier.Write() // pairs with the Read below
		ready.StoreRelaxed(1)
	}()
	for b := (delay.Backoff{}); ready.LoadRelaxed() == 0; {
		b.Wait()
	}
	barrier.Read() // pairs with the Write above
	fmt.Println(data.LoadRelaxed())
	// Output: 42
}
