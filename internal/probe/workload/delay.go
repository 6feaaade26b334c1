package workload

import (
	"math"
	"slices"
	"sync/atomic"
	"time"

	"github.com/spinwright/spinwright/internal/probe/asks"
	"github.com/spinwright/spinwright/internal/probe/harness"
	"github.com/spinwright/spinwright/internal/probe/loops"
	"github.com/spinwright/spinwright/internal/probe/procs"
	"github.com/spinwright/spinwright/internal/probe/runner"
	"github.com/spinwright/spinwright/internal/raw"
	"github.com/spinwright/spinwright/internal/stats"
	"github.com/spinwright/spinwright/internal/sys/clock"
	"github.com/spinwright/spinwright/internal/wait/spin"
)

// A wait is what a waiter does between two polls: one kind of delay, for as long as the CPU's usual one takes so many times.
type wait struct {
	kind   raw.Delay
	length int
}

func (d wait) String() string { return asks.LengthName(raw.DelayNames[d.kind], d.length) }

// waits lists every kind at every length. WFE's length is not ours to choose.
func waits() []wait {
	const mostTimes = 1 << 10 // of the quickest PAUSE that is known, which takes 3 ns
	all := []wait{{raw.None, 0}}
	for _, kind := range raw.Delays() {
		for n := 1; n <= mostTimes && kind != raw.None && kind != raw.WFE; n *= 2 {
			all = append(all, wait{kind, n})
		}
	}
	return all
}

// fits reports whether the wait is short enough for a loop of assembly to return in time.
func (d wait) fits() bool {
	const longest = 5 * time.Microsecond
	return d.length <= 1 || time.Duration(d.length)*spin.Cost(raw.DefaultDelay) <= longest
}

func delayQuestion() *runner.Question {
	q := &runner.Question{
		Name: asks.Lengths, About: "a bare spinlock: how long to wait between polls, and with what; loop:8 is a plain loop as long as 8 of the CPU's usual delay", Core: true,
		Modes: runner.Axis[string]{{harness.Thread}}, OtherModes: []string{harness.Goroutine, harness.Process},
		Workers: func(cpus int) runner.Axis[int] { return runner.Axis[int]{{max(2, cpus)}, below(cpus, 8)} },
		Thinks:  bothLoads, Hold: realHold, Slice: shortSlice, Control: wait{raw.DefaultDelay, 1}.String(), Delays: waitCosts, NeverSleeps: true, Curve: true,
	}
	for _, d := range waits() {
		// All are shared, since a worker process may time the usual delay a little differently.
		v := Shared(q.Name, procs.Workload{
			Name: d.String(), Size: sizeOf[waitingRoom],
			// A plain loop's speed changes with the clock, and with what the core's other thread is doing.
			Init: func(mem []byte, c harness.Setup) { as[waitingRoom](mem).repeat = d.repeat(wholeLoopFits(c)) },
			Loop: func(w *harness.Worker, env procs.Env) {
				room := as[waitingRoom](env.Mem)
				d.run(w, &room.guarded, room.repeat, env.Setup)
			},
			Check: func(mem []byte, _ harness.Setup, ops uint64) error { return noneLost(as[waitingRoom](mem).Count, ops) },
		})
		if d.fits() {
			q.Variants = append(q.Variants, v)
		}
	}
	return q
}

// narrowToTheUsualDelay leaves that, and the plain loop to compare it with.
func narrowToTheUsualDelay(q *runner.Question) {
	q.Variants = slices.DeleteFunc(q.Variants, func(v runner.Variant) bool {
		kind, _ := asks.Length(v.Name)
		return !slices.Contains([]string{raw.DelayNames[raw.None], raw.DelayNames[raw.Loop], raw.DelayNames[raw.DefaultDelay]}, kind)
	})
}

// A waitingRoom is a lock, and how many delays make one wait for it.
type waitingRoom struct {
	guarded
	repeat int // read once, before the first operation
}

func (d wait) lock() loops.Lock {
	l := loops.Lock{Pair: raw.Pair{Acquire: raw.TTAS, Delay: d.kind}, Repeated: d.kind != raw.None}
	if d.kind == raw.Loop {
		l.Delay = raw.None
	}
	return l
}

func (d wait) run(w *harness.Worker, g *guarded, repeat int, c harness.Setup) {
	if wholeLoopFits(c) {
		s := newState(w)
		s.Repeat, s.Limit = repeat, max(1, loops.Lock{Pair: raw.Pair{Delay: raw.DefaultDelay}}.Limit()/max(1, d.length))
		runWhole(w, g, d.lock().Func(c.Layout()), s)
		return
	}
	for i := 0; w.More(i); i++ {
		for !tryTTAS(&g.Word) {
			d.inGo(repeat)
		}
		g.Count++
		w.Hold()
		raw.StoreRelease32(&g.Word, 0)
		w.Think()
	}
}

func tryTTAS(word *uint32) bool {
	return atomic.LoadUint32(word) == 0 && atomic.SwapUint32(word, 1) == 0
}

// inGo waits once. There is one copy of it, so that it lasts as long as when it was timed.
//
//go:noinline
func (d wait) inGo(repeat int) {
	raw.Checkpoint()
	for range repeat {
		if d.kind != raw.Loop {
			d.kind.Spin()
		}
	}
}

// ns times one poll of a quiet line, with so many delays after it.
func (d wait) ns(repeat int, whole bool) float64 {
	const tries = 3 // an interrupt only ever adds time
	polls := max(1, pollsTimed/max(1, d.length))
	held, best := &guarded{Word: 1}, time.Hour
	for range tries {
		watch := clock.Start()
		if whole {
			d.lock().Func(0)(held, &loops.State{Ops: 1, Limit: polls, Repeat: repeat})
		}
		for i := 0; !whole && i < polls && !tryTTAS(&held.Word); i++ {
			d.inGo(repeat)
		}
		best = min(best, watch.Elapsed())
	}
	return float64(max(1, best)) / float64(polls)
}

// pollsTimed of the shortest wait take a few microseconds, beside which the clock costs about 1%.
const pollsTimed = 256

// repeat returns how many of its delays make the wait.
func (d wait) repeat(whole bool) int {
	if d.kind == raw.DefaultDelay && d.kind != raw.Loop || d.kind == raw.None {
		return d.length
	}
	const (
		turns       = 32      // as the library's loop has
		corrections = 3       // since the time is not quite in proportion
		most        = 1 << 16 // in case the clock is too coarse to tell
	)
	if raw.DefaultDelay == raw.Loop {
		return turns * d.length
	}
	want, repeat := wait{raw.DefaultDelay, d.length}.ns(d.length, whole), d.length
	if d.kind == raw.Loop {
		repeat *= turns
	}
	for range corrections {
		repeat = int(min(max(1, math.Round(float64(repeat)*want/d.ns(repeat, whole))), most))
	}
	return repeat
}

// waitCosts has the median time of each wait, with its poll.
func waitCosts() map[string]float64 {
	const tries = 9
	costs := map[string]float64{}
	for _, d := range waits() {
		if !d.fits() {
			continue
		}
		var times []float64
		for range tries {
			times = append(times, d.ns(d.repeat(loops.Available), loops.Available))
		}
		costs[d.String()] = math.Round(100*stats.Median(times)) / 100
	}
	return costs
}
