package delay_test

import (
	"fmt"
	"sync/atomic"

	"github.com/spinwright/spinwright/delay"
)

func ExampleBackoff() {
	var ready atomic.Bool
	go ready.Store(true)
	var b delay.Backoff
	for !ready.Load() {
		b.Wait()
	}
	fmt.Println("ready")
	// Output: ready
}
