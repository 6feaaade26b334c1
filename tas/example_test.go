package tas_test

import (
	"fmt"
	"sync"

	"github.com/spinwright/spinwright/tas"
)

func ExampleMutex() {
	var hits struct {
		tas.Mutex
		n int
	}
	var wg sync.WaitGroup
	for range 100 {
		wg.Go(func() {
			hits.Lock()
			defer hits.Unlock()
			hits.n++
		})
	}
	wg.Wait()
	fmt.Println(hits.n)
	// Output: 100
}

func ExampleSeq() {
	type stats struct{ Calls, Rows int64 }
	s := tas.NewSeq[stats]()
	s.Update(func(v *stats) { v.Calls++; v.Rows += 20 })
	fmt.Printf("%+v\n", s.Load())
	// Output: {Calls:1 Rows:20}
}
