package tas_test

import (
	"context"
	"fmt"
	"sync"
	"time"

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

func ExampleStriped() {
	type stats struct{ Calls, Rows, MostRows int }
	var s tas.Striped[stats]
	var wg sync.WaitGroup
	for rows := range 100 {
		wg.Go(func() {
			s.Update(func(c *stats) {
				c.Calls++
				c.Rows += rows
				c.MostRows = max(c.MostRows, rows)
			})
		})
	}
	wg.Wait()

	var sum stats
	s.Each(func(c *stats) {
		sum = stats{sum.Calls + c.Calls, sum.Rows + c.Rows, max(sum.MostRows, c.MostRows)}
	})
	fmt.Printf("%+v\n", sum)
	// Output: {Calls:100 Rows:4950 MostRows:99}
}

func ExampleCond_WaitContext() {
	var mu sync.Mutex
	freed := tas.NewCond(&mu)
	free := 1
	acquire := func(ctx context.Context) error {
		mu.Lock()
		defer mu.Unlock()
		for free == 0 {
			if err := freed.WaitContext(ctx); err != nil {
				return err
			}
		}
		free--
		return nil
	}

	ctx, cancel := context.WithTimeout(context.Background(), 10*time.Millisecond)
	defer cancel()
	fmt.Println(acquire(ctx))
	fmt.Println(acquire(ctx))
	// Output:
	// <nil>
	// context deadline exceeded
}
