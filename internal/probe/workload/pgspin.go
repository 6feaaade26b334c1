package workload

import (
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/spinwright/spinwright/internal/probe/harness"
	"github.com/spinwright/spinwright/internal/probe/loops"
	"github.com/spinwright/spinwright/internal/probe/procs"
	"github.com/spinwright/spinwright/internal/probe/runner"
	"github.com/spinwright/spinwright/internal/raw"
	"github.com/spinwright/spinwright/internal/textbook"
)

const pgSpin = "pgspin"

func pgSpinQuestion() *runner.Question {
	q := pairQuestion(pgSpin, "PostgreSQL's spinlock: one TAS, then polling with adaptive sleeps", pgLoop)
	q.Workers, q.Thinks, q.Slice = upToEightfold, someThought, sleepersSlice
	return q
}

// narrowToOversubscription leaves what pgspin adds to the other core questions:
// more workers than CPUs, and the choice that PostgreSQL was offered.
func narrowToOversubscription(q *runner.Question) {
	q.Workers = func(cpus int) runner.Axis[int] { return runner.Axis[int]{{min(4*cpus, runner.MaxThreads)}} }
	without := raw.Pair{Acquire: raw.TTAS, Delay: raw.None}.String()
	q.Variants = slices.DeleteFunc(q.Variants, func(v runner.Variant) bool { return v.Name != q.Control && v.Name != without })
}

// sleepersSlice is long beside a waiter's sleeps, which start at 1 ms and grow by
// half each time. In a shorter one, a worker that sleeps is simply gone.
func sleepersSlice(c harness.Cell) time.Duration {
	switch {
	case c.Oversubscribed():
		return 50 * time.Millisecond // a preempted holder makes the others sleep several times
	case c.Contended():
		return 20 * time.Millisecond
	}
	return 0
}

func pgLoop(p raw.Pair) guardedLoop {
	inGo := pgLoopInGo(p)
	return func(w *harness.Worker, g *guarded, env procs.Env) {
		if !wholeLoopFits(env.Setup) {
			inGo(w, g, env)
			return
		}
		lock := loops.Lock{Pair: p, FirstTAS: true}
		pg := pgWorker{run: lock.Func(env.Layout()), limit: lock.Limit(), state: newState(w), budget: budgetOf(w, p, env)}
		for i := 0; w.More(i); {
			ops := w.Batch(i)
			pg.batch(g, ops)
			i += ops
		}
		w.Waited(pg.state.Polls, pg.sleeps)
	}
}

// A backend stands for one PostgreSQL process, which adapts its own spin budget all its life.
type backend struct {
	cell    harness.Cell
	pair    raw.Pair
	control bool
	id      int
}

var backends = struct {
	sync.Mutex
	budgets map[backend]*padded[textbook.Budget]
}{budgets: map[backend]*padded[textbook.Budget]{}}

// budgetOf returns a worker's budget as its last sample left it.
func budgetOf(w *harness.Worker, p raw.Pair, env procs.Env) *textbook.Budget {
	backends.Lock()
	defer backends.Unlock()
	b := backend{env.Cell, p, env.Control, w.ID()}
	if backends.budgets[b] == nil {
		backends.budgets[b] = new(padded[textbook.Budget])
	}
	return &backends.budgets[b].v
}

// firstTry is PostgreSQL's TAS, an exchange that only acquires. On x86 there is no weaker one than Go's.
func firstTry(word *uint32) bool {
	if runtime.GOARCH == "arm64" {
		return raw.Poll(raw.TAS, raw.None, word, 1)
	}
	return atomic.SwapUint32(word, 1) == 0
}

// A pgWorker adds PostgreSQL's budget and sleeps to a loop of assembly.
type pgWorker struct {
	run    func(*guarded, *loops.State)
	limit  int // polls in one call
	state  *loops.State
	budget *textbook.Budget
	sleeps uint64
}

func (pg *pgWorker) batch(g *guarded, ops int) {
	s := pg.state
	for s.Ops = ops; s.Ops > 0; {
		// The budget only grows within a call, so the loop comes back early and never late.
		s.Limit, s.Waits = min(pg.limit, pg.budget.Spins()), 0
		pg.run(g, s)
		ended := s.Waits
		if s.Waiting {
			ended--
		}
		const enoughToFill = 10 // waits without a sleep, from the least budget to the most
		for range min(ended, enoughToFill) {
			pg.budget.Learn(false)
		}
		if s.Waiting {
			pg.finishWait(g)
		}
	}
}

// finishWait completes the one operation for which the loop has polled State.Limit times.
func (pg *pgWorker) finishWait(g *guarded) {
	s := pg.state
	rest := s.Ops - 1
	s.Ops = 1
	var sleep time.Duration
	for polled := s.Limit; s.Waiting; polled += s.Limit {
		if polled >= pg.budget.Spins() {
			sleep = textbook.NextSleep(sleep)
			harness.SleepThread(sleep)
			pg.sleeps++
			polled = 0
		}
		raw.Checkpoint()
		s.Limit = min(pg.limit, pg.budget.Spins()-polled)
		pg.run(g, s)
	}
	pg.budget.Learn(sleep > 0)
	s.Ops = rest
}

func pgLoopInGo(p raw.Pair) guardedLoop {
	layouts := [harness.Layouts]func(*harness.Worker, *guarded, raw.Pair, *textbook.Budget){
		pgInGo[l0], pgInGo[l1], pgInGo[l2], pgInGo[l3], pgInGo[l4], pgInGo[l5], pgInGo[l6], pgInGo[l7],
	}
	return func(w *harness.Worker, g *guarded, env procs.Env) {
		layouts[env.Layout()](w, g, p, budgetOf(w, p, env))
	}
}

//go:noinline
func pgInGo[L layout](w *harness.Worker, g *guarded, p raw.Pair, budget *textbook.Budget) {
	shift[L]()
	for i := 0; w.More(i); i++ {
		if !firstTry(&g.Word) {
			w.Waited(0, budget.Acquire(p, &g.Word))
		}
		g.Count++
		w.Hold()
		raw.StoreRelease32(&g.Word, 0)
		w.Think()
	}
}
