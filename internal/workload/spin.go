package workload

import (
	"strings"
	"sync/atomic"
	"time"

	"github.com/spinwright/spinwright/internal/harness"
	"github.com/spinwright/spinwright/internal/knobs"
	"github.com/spinwright/spinwright/internal/locks"
	"github.com/spinwright/spinwright/internal/procs"
	"github.com/spinwright/spinwright/internal/raw"
	"github.com/spinwright/spinwright/internal/results"
	"github.com/spinwright/spinwright/internal/runner"
)

// guarded is a lock word and its data, on one line as in a C struct.
type guarded struct {
	word  uint32
	count uint64
}

type guardedLoop func(*harness.Worker, *guarded, procs.Env)

func pairQuestion(name, about string, loop func(raw.Pair) guardedLoop) *runner.Question {
	q := &runner.Question{
		Name: name, About: about, Control: knobs.Defaults().String(),
		Modes: runner.Axis[string]{{harness.Thread}, {harness.Goroutine}}, OtherModes: []string{harness.Process},
		Workers: upToEightfold, Thinks: someThought,
	}
	for _, p := range raw.Pairs() {
		q.Variants = append(q.Variants, guardedVariant(name, p.String(), loop(p)))
	}
	return q
}

func spinQuestion() *runner.Question {
	q := pairQuestion("spin", "a bare spinlock: how to acquire, and what to do between polls", bareLoop)
	q.Core, q.Then = true, tuneQuestion()
	return q
}

func bareLoop(p raw.Pair) guardedLoop {
	loop := spinLoop(p.Acquire, p.Delay)
	return func(w *harness.Worker, g *guarded, _ procs.Env) { loop(w, g, p.Delay.Polls()) }
}

// spinLoopGo serves builds without assembly.
//
//go:noinline
func spinLoopGo(a raw.Acquire, d raw.Delay) func(*harness.Worker, *guarded, int) {
	return func(w *harness.Worker, g *guarded, polls int) {
		for i := 0; w.More(i); i++ {
			for !raw.Poll(a, d, &g.word, polls) {
				raw.Checkpoint()
			}
			g.count++
			w.Hold()
			raw.StoreRelease32(&g.word, 0)
			w.Think()
		}
	}
}

func pgSpinQuestion() *runner.Question {
	return pairQuestion("pgspin", "PostgreSQL's spinlock: one TAS, then polling with adaptive sleeps", pgLoop)
}

//go:noinline
func pgLoop(p raw.Pair) guardedLoop {
	return func(w *harness.Worker, g *guarded, _ procs.Env) {
		var budget locks.Budget // each PostgreSQL process has its own
		for i := 0; w.More(i); i++ {
			if atomic.SwapUint32(&g.word, 1) != 0 {
				budget.Acquire(p, &g.word)
			}
			g.count++
			w.Hold()
			raw.StoreRelease32(&g.word, 0)
			w.Think()
		}
	}
}

// tuneQuestion measures tas.Lock with the default setting, and with the best
// other one among the bare loops.
func tuneQuestion() *runner.Question {
	standard, candidate := knobs.Defaults(), knobs.Defaults()
	with := func(name string, settings *knobs.Values) runner.Variant {
		return runner.Variant{Name: name, New: func(c harness.Cell) (harness.Trial, error) {
			restore := knobs.Force(*settings)
			trial, err := tasLock().New(c)
			return harness.Trial{Loop: trial.Loop, Check: func(ops uint64) error {
				restore()
				return trial.Check(ops)
			}}, err
		}}
	}
	return &runner.Question{
		Name:     results.Tune,
		Variants: []runner.Variant{with(results.TuneDefault, &standard), with(results.TuneCandidate, &candidate)},
		Modes:    goroutinesOnly,
		Workers:  func(cpus int) runner.Axis[int] { return runner.Axis[int]{{max(2, cpus), 2 * max(2, cpus)}} },
		Thinks:   runner.Axis[time.Duration]{{0, 200 * time.Nanosecond}},
		Prepare: func(ranking []string) string {
			for _, name := range ranking {
				acquire, delay, _ := strings.Cut(name, "+")
				if name != standard.String() && candidate.Set("acquire", acquire) == nil && candidate.Set("delay", delay) == nil {
					return "delay=" + delay + ",acquire=" + acquire
				}
			}
			return ""
		},
	}
}
