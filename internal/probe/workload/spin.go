package workload

import (
	"math"
	"time"

	"github.com/spinwright/spinwright/internal/probe/harness"
	"github.com/spinwright/spinwright/internal/probe/loops"
	"github.com/spinwright/spinwright/internal/probe/procs"
	"github.com/spinwright/spinwright/internal/probe/runner"
	"github.com/spinwright/spinwright/internal/raw"
	"github.com/spinwright/spinwright/internal/sys/clock"
	"github.com/spinwright/spinwright/internal/tune/knobs"
	"github.com/spinwright/spinwright/internal/wait/spin"
)

type guarded = loops.Guarded

type guardedLoop func(*harness.Worker, *guarded, procs.Env)

// pairQuestion has a variant for each acquire with each delay.
func pairQuestion(name, about string, loop func(raw.Pair) guardedLoop) *runner.Question {
	q := &runner.Question{
		Name: name, About: about, Core: true, Control: knobs.Defaults().String(), Delays: delayCosts,
		Modes: runner.Axis[string]{{harness.Thread}}, OtherModes: []string{harness.Goroutine, harness.Process},
		Hold: realHold,
	}
	for _, p := range raw.Pairs() {
		q.Variants = append(q.Variants, guardedVariant(name, p.String(), loop(p)))
	}
	return q
}

// spinQuestion is not oversubscribed by default. A bare loop then measures how often
// a holder happened to be preempted; pgspin asks that of a lock that sleeps.
func spinQuestion() *runner.Question {
	q := pairQuestion("spin", "a bare spinlock: how to acquire, and what to do between polls", bareLoop)
	q.Workers, q.Slice, q.Then = everyDoubling, shortSlice, tuneLockQuestion()
	q.Thinks, q.SearchesHolds, q.NeverSleeps = bothLoads, true, true
	return q
}

// wholeLoopFits reports whether a sample can run in package loops, as C would run it.
// Goroutines answer for Go, which calls its assembly and preempts a holder between the calls.
func wholeLoopFits(c harness.Setup) bool {
	return loops.Available && c.Mode != harness.Goroutine && c.Hold+c.Think <= loops.MaxWork
}

// newState returns a worker's state for package loops, on lines of its own.
func newState(w *harness.Worker) *loops.State {
	s := &new(padded[loops.State]).v
	s.Hold, s.Think = w.Steps()
	return s
}

func bareLoop(p raw.Pair) guardedLoop {
	inGo := [harness.Layouts]func(raw.Acquire, raw.Delay) func(*harness.Worker, *guarded, int){
		spinLoop[l0], spinLoop[l1], spinLoop[l2], spinLoop[l3], spinLoop[l4], spinLoop[l5], spinLoop[l6], spinLoop[l7],
	}
	return func(w *harness.Worker, g *guarded, env procs.Env) {
		if !wholeLoopFits(env.Setup) {
			inGo[env.Layout()](p.Acquire, p.Delay)(w, g, spin.Polls(p.Delay))
			return
		}
		lock := loops.Lock{Pair: p}
		s := newState(w)
		s.Limit = lock.Limit()
		runWhole(w, g, lock.Func(env.Layout()), s)
	}
}

// runWhole paces a bare loop of package loops.
func runWhole(w *harness.Worker, g *guarded, run func(*guarded, *loops.State), s *loops.State) {
	for i := 0; w.More(i); {
		s.Ops = w.Batch(i)
		i += s.Ops
		run(g, s)
		for s.Waiting {
			raw.Checkpoint()
			run(g, s)
		}
	}
	w.Waited(s.Polls, 0)
}

// spinLoopGo serves builds without assembly.
//
//go:noinline
func spinLoopGo[L layout](a raw.Acquire, d raw.Delay) func(*harness.Worker, *guarded, int) {
	return func(w *harness.Worker, g *guarded, polls int) {
		shift[L]()
		for i := 0; w.More(i); i++ {
			for !raw.Poll(a, d, &g.Word, polls) {
				raw.Checkpoint()
			}
			g.Count++
			w.Hold()
			raw.StoreRelease32(&g.Word, 0)
			w.Think()
		}
	}
}

// delayCosts times one poll of a quiet line, with each delay after it.
func delayCosts() map[string]float64 {
	const tries = 9 // an interrupt only ever adds time
	costs := map[string]float64{}
	for _, d := range raw.Delays() {
		polls := 1000
		if d == raw.WFE {
			polls = spin.Polls(d) // each may sleep until the kernel's next event
		}
		held, best := uint32(1), time.Hour
		for range tries {
			watch := clock.Start()
			raw.Poll(raw.TTAS, d, &held, polls)
			best = min(best, watch.Elapsed())
		}
		costs[raw.DelayNames[d]] = math.Round(100*float64(best)/float64(polls-1)) / 100
	}
	return costs
}
