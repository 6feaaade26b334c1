package workload

import (
	"errors"
	"math"
	"os"
	"runtime"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/spinwright/spinwright/internal/probe/asks"
	"github.com/spinwright/spinwright/internal/probe/harness"
	"github.com/spinwright/spinwright/internal/probe/loops"
	"github.com/spinwright/spinwright/internal/probe/procs"
	"github.com/spinwright/spinwright/internal/probe/runner"
	"github.com/spinwright/spinwright/internal/raw"
	"github.com/spinwright/spinwright/internal/test/testkit"
	"github.com/spinwright/spinwright/internal/textbook"
	"github.com/spinwright/spinwright/internal/tune/knobs"
)

func TestMain(m *testing.M) {
	ServeIfWorker(All)
	os.Exit(m.Run())
}

// Every variant keeps its invariant, and its check would notice if it did not.
func TestEveryVariant(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	defer procs.Shutdown()
	for _, q := range append(All(), tuneLockQuestion(), prepared(tuneLogQuestion(), "table:64")) {
		for _, mode := range q.AllModes() {
			t.Run(q.Name+"/"+mode, func(t *testing.T) {
				c := harness.Setup{Cell: harness.Cell{Mode: mode, Workers: 3, CPUs: 3, Hold: 10, Think: 10}}
				if len(q.Extras) > 0 {
					c.Extra = q.Extras[0][1]
				}
				for _, v := range q.Variants {
					var err error
					if mode == harness.Process {
						if testkit.Self(t, nil); runtime.GOOS == "windows" {
							t.Skip("no shared regions")
						}
						_, err = v.Sample(c)
					} else {
						trial, _ := v.New(c)
						check := trial.Check
						trial.Check = func(ops uint64) error {
							if q.Name != "rwlock" && q.Name != "snapshot" && check(ops+1) == nil {
								t.Errorf("%s: a lost update would pass", v.Name)
							}
							return check(ops)
						}
						_, err = harness.Measure(c, trial)
					}
					if err != nil && !errors.Is(err, harness.ErrUnscheduled) {
						t.Errorf("%s: %v", v.Name, err)
					}
				}
			})
		}
	}
}

func prepared(q *runner.Question, ranking ...string) *runner.Question {
	q.Prepare(ranking)
	return q
}

// Each copy of each loop is code of its own, and so is the path for work that is too long for assembly.
func TestEveryLayout(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	questions, err := Select("spin", "pgspin", "fetchadd", "exchange", "fence", "delay")
	testkit.Must(t, err)
	lengths := questions[len(questions)-1] // which of one kind all run the same code
	lengths.Variants = slices.DeleteFunc(lengths.Variants, func(v runner.Variant) bool { _, n := asks.Length(v.Name); return n > 1 })
	for _, q := range questions {
		for _, v := range q.Variants {
			for i := range harness.Layouts {
				c := harness.Setup{Cell: harness.Cell{Mode: harness.Thread, Workers: 2, CPUs: 2}, MinSlice: time.Millisecond, Round: i / 2, Control: i%2 == 1}
				if i == 0 {
					c.Think = 2 * loops.MaxWork
				}
				trial, _ := v.New(c)
				if _, err := harness.Measure(c, trial); err != nil && !errors.Is(err, harness.ErrUnscheduled) {
					t.Errorf("%s, %s, layout %d: %v", q.Name, v.Name, i, err)
				}
			}
		}
	}
}

// waitBehindAHolder runs a loop whose lock is held until a collection has ended, and some sleeps have passed.
func waitBehindAHolder(t *testing.T, mode string, loop guardedLoop) harness.Sample {
	g := &guarded{Word: 1}
	c := harness.Setup{Cell: harness.Cell{Mode: mode, Workers: 1, CPUs: 2}}
	s, err := harness.Measure(c, harness.Trial{
		Loop: func(w *harness.Worker) {
			time.AfterFunc(10*time.Millisecond, func() { runtime.GC(); atomic.StoreUint32(&g.Word, 0) })
			loop(w, g, procs.Env{Setup: c})
		},
		Check: func(ops uint64) error { return noneLost(g.Count, ops) },
	})
	testkit.Must(t, err)
	return s
}

func TestCollectionFinishesWhileBareLoopsSpin(t *testing.T) {
	if !testkit.WithoutSignals(t) {
		return
	}
	for _, p := range raw.Pairs() {
		waitBehindAHolder(t, harness.Goroutine, bareLoop(p))
		waitBehindAHolder(t, harness.Thread, bareLoop(p))
	}
}

func TestCollectionFinishesDuringTheLongestWaits(t *testing.T) {
	if !testkit.WithoutSignals(t) {
		return
	}
	for _, d := range waits() {
		for _, mode := range []string{harness.Goroutine, harness.Thread} {
			if d.fits() && !(wait{d.kind, 2 * d.length}).fits() {
				waitBehindAHolder(t, mode, func(w *harness.Worker, g *guarded, env procs.Env) {
					d.run(w, g, d.repeat(wholeLoopFits(env.Setup)), env.Setup)
				})
			}
		}
	}
}

func TestPostgresSleepsAfterItsBudgetOfPolls(t *testing.T) {
	if !loops.Available {
		t.Skip("only the loops of assembly count polls")
	}
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	testkit.Eventually(t, "a wait with a sleep in it", func() bool {
		clear(backends.budgets)
		s := waitBehindAHolder(t, harness.Thread, pgLoop(knobs.Defaults().Pair))
		polls, sleeps := math.Round(s.Polls*float64(s.Ops)), math.Round(s.Sleeps*float64(s.Ops))
		if polls < 100*sleeps || polls >= 100*(sleeps+1) {
			t.Errorf("%v polls and %v sleeps, want a sleep after each 100", polls, sleeps)
		}
		return sleeps > 0
	})
}

// A wait that slept takes one poll from the budget, and the next sample starts from there.
func TestPostgresKeepsItsBudgetBetweenSamples(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	for _, loop := range []guardedLoop{pgLoop(knobs.Defaults().Pair), pgLoopInGo(knobs.Defaults().Pair)} {
		clear(backends.budgets)
		testkit.Eventually(t, "a budget that two samples have changed", func() bool {
			waitBehindAHolder(t, harness.Thread, loop)
			for _, budget := range backends.budgets {
				if spins := budget.v.Spins(); spins <= textbook.StartSpins-2*textbook.SpinsDown || spins > textbook.StartSpins+textbook.SpinsUp {
					return true
				}
			}
			return false
		})
	}
}

func TestCandidateIsNeverTheDefault(t *testing.T) {
	q := spinQuestion()
	if got := q.Then.Prepare([]string{q.Control, "cas+none"}); got != "delay=none,acquire=cas" || !slices.Contains(q.VariantNames(), q.Control) {
		t.Errorf("got %q", got)
	}
	if got := walQuestion().Then.Prepare([]string{"spinlock:8", "table:64"}); got != "wal.reserve=table,wal.locks=64" {
		t.Errorf("got %q", got)
	}
}
