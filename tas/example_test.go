package tas_test

import (
	"fmt"
	"sync"

	"github.com/spinwright/spinwright/tas"
)

func ExampleLock() {
	var mu tas.Lock
	var wg sync.WaitGroup
	hits := 0
	for range 100 {
		wg.Go(func() {
			mu.Lock()
			defer mu.Unlock()
			hits++
		})
	}
	wg.Wait()
	fmt.Println(hits)
	// Output: 100
}

func ExampleSeq() {
	type stats struct{ Calls, Rows int64 }
	s := tas.NewSeq[stats]()
	s.Update(func(v *stats) { v.Calls++; v.Rows += 20 })
	fmt.Printf("%+v\n", s.Load())
	// Output: {Calls:1 Rows:20}
}
