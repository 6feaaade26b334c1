package workload

import (
	"errors"
	"os"
	"runtime"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/spinwright/spinwright/internal/harness"
	"github.com/spinwright/spinwright/internal/procs"
	"github.com/spinwright/spinwright/internal/raw"
	"github.com/spinwright/spinwright/internal/testkit"
)

func TestMain(m *testing.M) {
	ServeIfWorker(All)
	os.Exit(m.Run())
}

// Every variant keeps its invariant, and its check would notice if it did not.
func TestEveryVariant(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	defer procs.Shutdown()
	for _, q := range append(All(), tuneQuestion()) {
		for _, mode := range q.AllModes() {
			t.Run(q.Name+"/"+mode, func(t *testing.T) {
				c := harness.Cell{Mode: mode, Workers: 3, CPUs: 3, Hold: 10, Think: 10}
				if len(q.Extras) > 0 {
					c.Extra = q.Extras[0][1]
				}
				for _, v := range q.Variants {
					var err error
					if mode == harness.Process {
						if testkit.Self(t, nil); runtime.GOOS == "windows" {
							t.Skip("no shared regions")
						}
						_, err = v.Sample(c, nil)
					} else {
						trial, _ := v.New(c)
						check := trial.Check
						trial.Check = func(ops uint64) error {
							if q.Name != "rwlock" && check(ops+1) == nil {
								t.Errorf("%s: a lost update would pass", v.Name)
							}
							return check(ops)
						}
						_, err = harness.Measure(c, nil, trial)
					}
					if err != nil && !errors.Is(err, harness.ErrUnscheduled) {
						t.Errorf("%s: %v", v.Name, err)
					}
				}
			})
		}
	}
}

func TestCollectionFinishesWhileBareLoopsSpin(t *testing.T) {
	if !testkit.WithoutSignals(t) {
		return
	}
	for _, p := range raw.Pairs() {
		g := &guarded{word: 1}
		_, _ = harness.Measure(harness.Cell{Mode: harness.Goroutine, Workers: 1, CPUs: 2}, nil, harness.Trial{
			Loop: func(w *harness.Worker) {
				time.AfterFunc(time.Millisecond, func() { runtime.GC(); atomic.StoreUint32(&g.word, 0) })
				bareLoop(p)(w, g, procs.Env{})
			},
			Check: func(ops uint64) error { testkit.Must(t, noneLost(g.count, ops)); return nil },
		})
	}
}

func TestTuneCandidateIsNeverTheDefault(t *testing.T) {
	q := spinQuestion()
	if got := q.Then.Prepare([]string{q.Control, "cas+none"}); got != "delay=none,acquire=cas" || !slices.Contains(q.VariantNames(), q.Control) {
		t.Errorf("got %q", got)
	}
}
