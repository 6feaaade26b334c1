package explore

import (
	"fmt"
	"unsafe"
)

// The memory model is C11's, as far as an execution in program order can show it.
//
// Real memory has each word's latest value, and a location keeps the earlier ones.
// A load may see any of those, at the price of a preemption, unless a later one is
// visible to it:
//
//  1. A write is visible if it, or a read of it, happens before the load.
//  2. A sequentially consistent write is visible to a sequentially consistent load,
//     and to any load after a full fence. So is a write that such a load has seen.
//  3. But such a load may pass relaxed reads, back to its thread's last ordered
//     operation. That is how a seqlock without a read fence fails.
//  4. And a relaxed store may pass such a write, if that was its thread's last ordered
//     operation. Rule 2 then waits for the next one, or for another thread to read it.
//
// A read-modify-write sees the latest value, even if it fails to write.
//
// Not modelled: load buffering, where a load sees a write that has not run yet;
// writes to one word that take effect in another order than they ran; and accesses of different
// sizes to one word. A full fence also orders plain data, and a fence between stores
// also holds earlier loads.

// An Order is one of C11's.
type Order uint8

// The orders.
const (
	Relaxed Order = iota
	Acquire
	Release
	SeqCst
)

func (o Order) acquires() bool { return o == Acquire || o == SeqCst }
func (o Order) releases() bool { return o == Release || o == SeqCst }

func (o Order) String() string { return [...]string{" relaxed", " acquire", " release", ""}[o] }

// A clock has, for each thread, the last of its steps that happens before some event.
type clock [maxThreads]uint32

func (c *clock) join(other *clock) {
	for i := range c {
		c[i] = max(c[i], other[i])
	}
}

// A view is what one thread can rely on.
type view struct {
	known      clock
	toAcquire  clock  // what its relaxed loads have read from, for its next acquire fence
	released   clock  // at its last release fence, for its relaxed stores
	lastFence  uint32 // the step of its last full fence
	ordered    uint32 // the step of its last ordered operation
	readUnsafe bool   // since then it has read something that is not ordered before it
	passable   uint32 // the step of a sequentially consistent write, if only relaxed operations followed
	passed     bool   // one of those was a store
}

// operate comes before each of a thread's operations.
func (v *view) operate(o Order) {
	if o != Relaxed {
		v.passable, v.passed = 0, false
	}
}

// order marks an operation that no later one may pass.
func (v *view) order() { v.ordered, v.readUnsafe = active.steps, false }

type write struct {
	value    uint64
	step     uint32
	inOrder  uint32 // the step at which it entered the order of sequentially consistent operations, or 0
	seen     clock  // each thread's first read or write of it
	released clock
}

func (w *write) seenBy(c *clock) bool {
	for i, step := range w.seen {
		if step != 0 && step <= c[i] {
			return true
		}
	}
	return false
}

// overtaken reports whether rule 4 applies to w.
func (w *write) overtaken() bool {
	for _, t := range active.threads {
		if t.passed && t.passable == w.step {
			var alone clock
			alone[t.id] = w.step
			return w.seen == alone
		}
	}
	return false
}

type place struct {
	addr unsafe.Pointer
	size uintptr
}

func (p place) get() uint64 {
	if p.size == 4 {
		return uint64(*(*uint32)(p.addr))
	}
	return *(*uint64)(p.addr)
}

func (p place) set(value uint64) {
	if p.size == 4 {
		*(*uint32)(p.addr) = uint32(value)
	} else {
		*(*uint64)(p.addr) = value
	}
}

// A location is one word's writes, oldest first.
type location struct {
	place
	id     int
	writes []write
}

func (l *location) latest() *write { return &l.writes[len(l.writes)-1] }

// Word is what atomic operations apply to.
type Word interface {
	~uint32 | ~int32 | ~uint64 | ~int64 | ~uintptr
}

func locate[T Word](t *Thread, addr *T) *location {
	r, p := active, place{t.process.resolve(unsafe.Pointer(addr)), unsafe.Sizeof(*addr)}
	l := r.locations[p]
	if l == nil {
		l = &location{place: p, id: len(r.locations)}
		r.locations[p] = l
	}
	// Its first value, or one that a plain store has left, is there for all to see.
	if len(l.writes) == 0 || l.latest().value != p.get() {
		l.writes = append(l.writes[:0], write{value: p.get()})
	}
	return l
}

// stale returns how many writes before the latest a load may see.
func (t *Thread) stale(l *location, o Order) (n int) {
	horizon := t.lastFence
	if o == SeqCst {
		horizon = active.steps
		if t.readUnsafe {
			horizon = t.ordered
		}
	}
	for i := len(l.writes) - 1; i > 0; i-- {
		w := &l.writes[i]
		fenced := o == SeqCst && !t.readUnsafe && w.seenBy(&active.fences)
		if w.seenBy(&t.known) || w.inOrder != 0 && w.inOrder <= horizon && !w.overtaken() || fenced {
			break
		}
		n++
	}
	return n
}

// read makes t depend on a write.
func (t *Thread) read(w *write, o Order) {
	t.operate(o)
	if o.acquires() {
		t.known.join(&w.released)
		t.ordered = max(t.ordered, w.step)
		if !t.readUnsafe {
			t.order()
		}
	} else {
		t.toAcquire.join(&w.released)
		t.readUnsafe = t.readUnsafe || w.step != 0 && !w.seenBy(&t.known)
	}
	if o == SeqCst && w.inOrder == 0 {
		w.inOrder = active.steps
	}
	if w.seen[t.id] == 0 {
		w.seen[t.id] = active.steps
	}
}

// write adds a value. after is the release sequence that it continues.
func (t *Thread) write(l *location, value uint64, o Order, after clock) {
	r := active
	t.checkNotRetired(l)
	t.operate(o)
	t.passed = t.passable != 0
	w := write{step: r.steps, released: after}
	w.seen[t.id] = r.steps
	w.released.join(&t.released)
	if o.releases() {
		w.released.join(&t.known)
	}
	if o == SeqCst {
		w.inOrder, t.passable = r.steps, r.steps
		t.order()
	}
	l.set(value)
	w.value = l.get() // cut to its size
	if w.value != l.latest().value {
		r.idleYields = 0
	}
	l.writes = append(l.writes, w)
}

// Load is an atomic load.
func Load[T Word](addr *T, o Order) T {
	t := active.step()
	l := locate(t, addr)
	age := Deviate(1 + t.stale(l, o))
	w := &l.writes[len(l.writes)-1-age]
	t.read(w, o)
	if active.tracing {
		what := fmt.Sprintf("loads%v w%d: %#x", o, l.id, w.value)
		if age > 0 {
			what += fmt.Sprintf(", STALE: it is %#x", l.latest().value)
		}
		active.note(what)
	}
	return T(w.value)
}

// Store is an atomic store.
func Store[T Word](addr *T, value T, o Order) {
	t := active.step()
	l := locate(t, addr)
	t.write(l, uint64(value), o, clock{})
	if active.tracing {
		active.note(fmt.Sprintf("stores%v w%d = %#x", o, l.id, l.latest().value))
	}
}

// Update is a read-modify-write. It writes what f returns, if f says so, and returns the old value.
func Update[T Word](addr *T, o Order, f func(old T) (T, bool)) (old T) {
	t := active.step()
	l := locate(t, addr)
	before := l.latest().value
	t.read(l.latest(), o)
	if value, ok := f(T(before)); ok {
		t.write(l, uint64(value), o, l.latest().released)
	}
	if active.tracing {
		active.note(fmt.Sprintf("updates%v w%d: %#x to %#x", o, l.id, before, l.latest().value))
	}
	return T(before)
}

// Fence is a fence. It needs no step of its own, since no other thread can tell when it runs.
func Fence(o Order) { active.tick().fence(o) }

func (t *Thread) fence(o Order) {
	r := active
	t.operate(o)
	if o.acquires() {
		t.known.join(&t.toAcquire)
		t.order()
	}
	if o == SeqCst {
		t.known.join(&r.fences)
		r.fences, t.lastFence = t.known, r.steps
	}
	if o.releases() {
		t.released = t.known
	}
}

// A retired is memory that its last user has taken back.
type retired struct {
	start, size uintptr
	owner       int
	threads     int // that had begun by then
}

// Retire fails the run if any thread that has begun, but the caller, writes to the given memory from now on.
func Retire(start unsafe.Pointer, size uintptr) {
	active.retired = append(active.retired, retired{uintptr(start), size, Self().id, len(active.threads)})
}

func (t *Thread) checkNotRetired(l *location) {
	for _, r := range active.retired {
		isInside := uintptr(l.addr)-r.start < r.size
		Assert(!isInside || t.id == r.owner || t.id >= r.threads, "nobody writes to memory after its last user has taken it back")
	}
}

// An Edge orders threads as a mutex or a channel does.
type Edge struct{ released clock }

// Release orders what the caller has done before every later Acquire.
func (e *Edge) Release() {
	t := active.tick()
	t.operate(Release)
	e.released.join(&t.known)
}

// Acquire is Release's partner.
func (e *Edge) Acquire() {
	t := Self()
	t.known.join(&e.released)
	t.order()
}
