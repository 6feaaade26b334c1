package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync/atomic"
	"time"

	"github.com/spinwright/spinwright/internal/probe/harness"
	"github.com/spinwright/spinwright/internal/probe/runner"
	"github.com/spinwright/spinwright/internal/probe/verdict"
	"github.com/spinwright/spinwright/internal/probe/workload"
	"github.com/spinwright/spinwright/internal/render"
	"github.com/spinwright/spinwright/wal"
)

// Both sides write real files, in the folder for temporary files. A flush moves
// Flushed, so the number of values that it takes is the number of syncs.
var commits, syncs atomic.Uint64

//go:noinline
func ourLog(flushEach bool) runner.Variant {
	return runner.Variant{Name: "wal", New: func(c harness.Setup) (harness.Trial, error) {
		dir := filepath.Join(scratch, "log")
		log, err := wal.Open(dir, wal.Options{})
		payload := make([]byte, c.Param())
		var flushed atomic.Uint64
		return harness.Trial{
			Loop: func(w *harness.Worker) {
				for i := 0; w.More(i); i++ {
					end, _ := log.Append(payload) // a failure is final, and Check sees it
					if flushEach && log.Flush(end) == nil {
						commits.Add(1)
						if old, now := flushed.Load(), uint64(log.Flushed()); now > old && flushed.CompareAndSwap(old, now) {
							syncs.Add(1)
						}
					}
				}
			},
			Check: func(uint64) error { return errors.Join(log.Close(), os.RemoveAll(dir)) },
		}, err
	}}
}

func mutexLog(flushEach bool) runner.Variant {
	return runner.Variant{Name: "mutex-bufio", New: func(c harness.Setup) (harness.Trial, error) {
		f, err := os.Create(filepath.Join(scratch, "plain"))
		var after func() error
		if flushEach {
			after = f.Sync
		}
		trial := workload.NewMutexLog(f).Trial(c, after)
		return harness.Trial{Loop: trial.Loop, Check: func(ops uint64) error {
			return errors.Join(trial.Check(ops), f.Sync(), f.Close(), os.Remove(f.Name()))
		}}, err
	}}
}

func walRaces() []race {
	appends := question("wal", "Append against a sync.Mutex round a bufio.Writer, both on files", harness.Goroutine, allSizes, noWork,
		ourLog(false), mutexLog(false)).with("size=16", "size=1024", "size=16384")
	appends.Setup = 80 * time.Millisecond
	commit := question("commit", "Append and Flush against a sync for each record", harness.Goroutine, []int{64}, noWork,
		ourLog(true), mutexLog(true)).with("size=128")
	commit.Setup = 50 * time.Millisecond
	commit.report = func(d *render.Doc, v *verdict.Verdict) {
		d.Table(ratios(v))
		d.Line(fmt.Sprintf("A sync carries %.0f records.", float64(commits.Load())/float64(syncs.Load())))
	}
	return []race{appends, commit}
}
