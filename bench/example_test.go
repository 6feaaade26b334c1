package bench_test

import (
	"context"
	"fmt"
	"log"
	"sync"
	"sync/atomic"
	"time"

	"github.com/spinwright/spinwright/bench"
)

func withMutex() bench.Trial {
	var mu sync.Mutex
	var n uint64
	return bench.Trial{
		Loop: func(w *bench.Worker) {
			for i := 0; w.More(i); i++ {
				mu.Lock()
				n++
				mu.Unlock()
				w.Think()
			}
		},
		Check: func(ops uint64) error { return counted(n, ops) },
	}
}

func withAtomic() bench.Trial {
	var n atomic.Uint64
	return bench.Trial{
		Loop: func(w *bench.Worker) {
			for i := 0; w.More(i); i++ {
				n.Add(1)
				w.Think()
			}
		},
		Check: func(ops uint64) error { return counted(n.Load(), ops) },
	}
}

func counted(n, ops uint64) error {
	if n != ops {
		return fmt.Errorf("counted %d of %d", n, ops)
	}
	return nil
}

var counting = bench.Question{Name: "counting", Variants: []bench.Variant{
	{Name: "mutex", New: withMutex},
	{Name: "atomic", New: withAtomic},
}}

func ExampleRun() {
	report, err := bench.Run(context.Background(), bench.Options{Time: time.Second, Workers: []int{1, 2}}, counting)
	if err != nil {
		log.Fatal(err)
	}
	// The winner depends on the machine; fmt.Print(report) shows the tables.
	fmt.Println(report.Verdicts[0].Question)
	// Output: counting
}
