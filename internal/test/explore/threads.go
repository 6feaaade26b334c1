package explore

import (
	"fmt"
	"iter"
	"slices"
	"strings"
	"time"
)

const (
	maxThreads = 8 // the length of a vector clock

	// A run fails at these, as one that would never end.
	maxSteps   = 50_000
	maxRescues = 40
	maxIdle    = 1000

	// After this many yields in which no value changed, the threads that yield are
	// waiting for one that sleeps. It is more than one Backoff makes before it sleeps.
	idle = 30

	// A timer this long is a watchdog, and no part of a protocol. It never fires.
	never = time.Second
)

// A Thread is a goroutine of the code under test. It is a coroutine, so it runs only when it is resumed.
type Thread struct {
	id      int
	process *Process
	resume  func() (struct{}, bool)
	stop    func()
	suspend func(struct{}) bool

	ended    bool
	lastStep uint32
	until    func() bool   // while it is blocked
	deadline time.Duration // of its timer, or 0
	settling bool
	where    string // it blocked, when tracing

	view
}

// Self returns the thread that calls it.
func Self() *Thread { return active.current }

// ID numbers the threads in the order of their start. The scenario itself is 0.
func (t *Thread) ID() int { return t.id }

// Alive reports whether t has neither returned nor been killed.
func (t *Thread) Alive() bool { return !t.ended }

// Go starts a thread.
func Go(f func()) {
	parent := active.step()
	child := active.spawn(f)
	child.process, child.view = parent.process, view{known: parent.known, ordered: parent.ordered}
}

func (r *run) spawn(f func()) *Thread {
	if len(r.threads) == maxThreads {
		r.fail("the scenario has too many threads")
	}
	t := &Thread{id: len(r.threads)}
	t.resume, t.stop = iter.Pull(func(suspend func(struct{}) bool) {
		defer r.recoverThread()
		t.suspend = suspend
		growStack()
		f()
		t.ended = true
		r.current = r.afterBlocking()
	})
	r.threads = append(r.threads, t)
	return t
}

// growStack makes the runtime move a thread's stack while it is empty. Moving it in
// the middle of the code under test took a fifth of the time.
//
//go:noinline
func growStack() byte {
	var frame [6 << 10]byte
	return frame[active.steps%uint32(len(frame))]
}

func (r *run) recoverThread() {
	p := recover()
	if _, unwound := p.(unwind); p != nil && !unwound && !r.over {
		r.note("panics")
		r.failure, r.over = fmt.Sprint("panic: ", p), true
	}
}

// execute runs a scenario to its end, or to its failure.
func (r *run) execute(scenario func()) {
	active = r
	r.current = r.spawn(func() {
		scenario()
		Join()
	})
	for r.current != nil && !r.over {
		r.current.resume()
	}
	r.over = true
	for _, t := range r.threads {
		r.current = t
		t.stop()
	}
}

// Join waits until every other thread has ended. All that they did is then ordered before the caller.
func Join() {
	r, self := active, Self()
	Block(func() bool {
		return !slices.ContainsFunc(r.threads, func(t *Thread) bool { return t != self && !t.ended })
	}, 0)
	for _, t := range r.threads {
		self.known.join(&t.known)
	}
}

// Settle lets the others run until each has ended, sleeps or only spins. It sets
// the scene that would otherwise take several preemptions to reach.
func Settle() {
	t := Self()
	t.settling = true
	Block(func() bool { return false }, 0)
	t.settling = false
}

// Step is a point at which the caller may be preempted.
func Step() { active.step() }

// step comes before every operation that another thread could observe.
func (r *run) step() *Thread {
	r.check()
	if !r.choices.goesOn() {
		r.switchTo(r.pick(r.readyBut(r.current, []*Thread{r.current}), 1))
	}
	return r.tick()
}

// Yield lets the thread that has waited longest run, so that spinning cannot go on for ever.
func Yield() {
	r := active
	r.check()
	r.note("yields")
	r.idleYields++
	if r.idleYields > maxIdle {
		r.fail("livelock: threads spin, and nothing changes" + r.waits())
	}
	if r.idleYields%idle == 0 {
		if t := r.rescue(); t != nil {
			r.switchTo(t)
			return
		}
	}
	others := r.readyBut(r.current, nil)
	slices.SortStableFunc(others, func(a, b *Thread) int { return int(a.lastStep) - int(b.lastStep) })
	r.switchTo(r.prefer(append(others, r.current), 1))
	r.tick()
}

// Block waits until a condition holds, or a positive timeout has passed, and reports
// whether it holds. The condition must take no step.
func Block(until func() bool, timeout time.Duration) bool {
	r, t := active, active.step()
	if until() {
		return true
	}
	t.until = until
	if timeout > 0 && timeout < never {
		t.deadline = r.now + timeout
	}
	if r.tracing {
		t.where = caller()
		r.note("blocks")
	}
	r.switchTo(r.afterBlocking())
	t.until, t.deadline = nil, 0
	r.tick()
	return until()
}

// check ends a thread whose run is over, also in the calls that it has deferred.
func (r *run) check() {
	if r.over {
		panic(unwind{})
	}
	if r.steps > maxSteps {
		r.fail("livelock: the run does not end")
	}
}

func (r *run) tick() *Thread {
	t := r.current
	r.steps++
	t.lastStep, t.known[t.id] = r.steps, r.steps
	return t
}

func (t *Thread) ready() bool { return !t.ended && (t.until == nil || t.until()) }

// readyBut appends the threads that can run, but for one.
func (r *run) readyBut(but *Thread, list []*Thread) []*Thread {
	for _, t := range r.threads {
		if t != but && t.ready() {
			list = append(list, t)
		}
	}
	return list
}

// pick chooses among threads, of which the first so many cost no preemption. Any
// sleeper's timer may fire as well, at that price.
func (r *run) pick(options []*Thread, free int) *Thread {
	ready := len(options)
	for _, t := range r.threads {
		if t.deadline != 0 && !t.ended && !t.ready() {
			options = append(options, t)
		}
	}
	choice := r.choices.choose(free, len(options))
	if choice >= ready {
		r.expire(options[choice])
	}
	return options[choice]
}

// prefer is pick, where the chooser has not been asked whether it goes on.
func (r *run) prefer(options []*Thread, free int) *Thread {
	if free == 1 && r.choices.goesOn() {
		return options[0]
	}
	return r.pick(options, free)
}

func (r *run) expire(t *Thread) {
	r.now = max(r.now, t.deadline)
	r.noteFor(t, "times out")
}

// afterBlocking returns the thread to run when the current one cannot, or nil if all have ended.
func (r *run) afterBlocking() *Thread {
	if ready := r.readyBut(nil, nil); len(ready) > 0 {
		return r.prefer(ready, len(ready))
	}
	if t := r.rescue(); t != nil {
		return t
	}
	if slices.ContainsFunc(r.threads, (*Thread).Alive) {
		r.fail("deadlock" + r.waits())
	}
	return nil
}

// rescue finds a thread to run when no other can get on: one that is waiting for
// just that, or else the one whose timer is next. It returns nil if there is none.
func (r *run) rescue() (next *Thread) {
	for _, t := range r.threads {
		switch {
		case t.ended || t.ready():
		case t.settling:
			return t
		case t.deadline != 0 && (next == nil || t.deadline < next.deadline):
			next = t
		}
	}
	if next == nil {
		return nil
	}
	r.rescues++
	if r.NoRescue {
		r.fail("lost wake-up: only a timer would end the wait" + r.waits())
	}
	if r.rescues > maxRescues {
		r.fail("deadlock: timers fire, and the threads go on waiting" + r.waits())
	}
	r.expire(next)
	return next
}

// waits says where the threads are blocked.
func (r *run) waits() string {
	var b strings.Builder
	for _, t := range r.threads {
		if r.tracing && !t.ended && !t.ready() {
			fmt.Fprintf(&b, "\n\tthread %d waits at %s", t.id, t.where)
		}
	}
	return b.String()
}

func (r *run) switchTo(next *Thread) {
	t := r.current
	if next == t {
		return
	}
	r.current = next
	if !t.suspend(struct{}{}) {
		panic(unwind{})
	}
}
