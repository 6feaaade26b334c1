//go:build lockdebug

package lockdebug

import (
	"context"
	"runtime"
	"slices"
	"sync"
	"unsafe"

	"github.com/spinwright/spinwright/internal/sys/clock"
	"github.com/spinwright/spinwright/internal/sys/goid"
)

// On reports whether the tag is set.
const On = true

// A Tracker stands for the lock whose first field it is.
//
// All that is known of a lock is kept elsewhere, by its address, but for a stamp. That is gone
// once the memory has been freed and allocated again, or reset by the program, which shows a new
// lock at an old address. The stamp is in the padding, so that an idle lock still equals its zero value.
//
// A weak pointer would miss a reset, and making one for each lock of a large array takes quadratic time.
type Tracker struct {
	_ [2]struct { // the compiler clears an array as a whole, padding included
		_ uint16
		_ uint32
	}
}

func (t *Tracker) stamp() *uint16 { return (*uint16)(unsafe.Add(unsafe.Pointer(t), 2)) }

// An acquisition is where one goroutine asked for a lock.
type acquisition struct {
	goroutine   uint64
	mode        Mode
	cancellable bool
	stack       [32]uintptr // ends at the first zero
}

// A hold is an acquisition that has succeeded, or is still waiting.
type hold struct {
	acquisition
	lock       *lock
	serial     uint64  // the value of calls when it began
	round      uint64  // and that of the patrol
	site       int     // in the log
	added      []*edge // while it lasted
	suspicions []*suspicion
}

// A goroutine is known while it holds or wants a lock.
type goroutine struct {
	holds []*hold // the latest last
	wants *hold
}

var (
	mu         sync.Mutex // guards everything in this package
	goroutines = map[uint64]*goroutine{}
	calls      uint64 // that have asked for a lock

	spareHolds, spareGoroutines sync.Pool
)

// newHold leaves so many of its callers out of the stack.
func newHold(mode Mode, skip int) *hold {
	const framesHere = 2
	h, ok := spareHolds.Get().(*hold)
	if !ok {
		h = new(hold)
	}
	*h = hold{acquisition: acquisition{goroutine: goid.Get(), mode: mode}}
	runtime.Callers(framesHere+skip, h.stack[:])
	return h
}

// begin comes once for each hold, with mu held.
func (h *hold) begin(l *lock) {
	calls++
	h.lock, h.serial, h.round = l, calls, round
	if Logging() {
		h.site = logSite(h)
	} else {
		keepPatrolling()
	}
}

func goroutineFor(id uint64) *goroutine {
	g := goroutines[id]
	if g == nil {
		var ok bool
		if g, ok = spareGoroutines.Get().(*goroutine); !ok {
			g = new(goroutine)
		}
		goroutines[id] = g
	}
	return g
}

func forgetIfIdle(id uint64) {
	if g := goroutines[id]; g != nil && len(g.holds) == 0 && g.wants == nil {
		delete(goroutines, id)
		spareGoroutines.Put(g)
	}
}

// holdOf returns the goroutine's latest hold of a lock, or nil. g may be nil.
func (g *goroutine) holdOf(l *lock) *hold {
	if g == nil || len(l.holds) == 0 {
		return nil
	}
	for _, h := range slices.Backward(g.holds) {
		if h.lock == l {
			return h
		}
	}
	return nil
}

// Want comes before a call that may wait for the lock. Settle follows.
func (t *Tracker) Want(mode Mode) { t.want(mode, false) }

// WantUntil is Want for a call that has a context.
func (t *Tracker) WantUntil(ctx context.Context, mode Mode) { t.want(mode, ctx.Done() != nil) }

func (t *Tracker) want(mode Mode, cancellable bool) {
	wanted := newHold(mode, 2)
	wanted.cancellable = cancellable
	mu.Lock()
	defer mu.Unlock()
	keepBounded()
	wanted.begin(lockFor(t))
	g := goroutineFor(wanted.goroutine)
	g.wants = wanted
	known := len(suspected)
	g.examine(wanted)
	if len(suspected) > known && !cancellable && clock.Bubbled() {
		go confirmIfStuck(wanted.goroutine, wanted)
	}
}

// Settle comes after a call that tried to acquire the lock. A try needs no Want: it cannot deadlock.
func (t *Tracker) Settle(acquired bool, mode Mode) {
	id := goid.Get()
	mu.Lock()
	defer mu.Unlock()
	keepBounded()
	l := lockFor(t)
	g := goroutineFor(id)
	var h *hold
	if g.wants != nil && g.wants.lock.address == l.address {
		h, g.wants = g.wants, nil
	}
	if !acquired {
		forgetIfIdle(id)
		return
	}
	if h == nil {
		h = newHold(mode, 2)
		h.begin(l)
	}
	h.lock = l
	g.holds, l.holds = append(g.holds, h), append(l.holds, h)
}

// Release comes before the lock is released.
func (t *Tracker) Release(mode Mode) {
	id := goid.Get()
	mu.Lock()
	defer mu.Unlock()
	l := lockFor(t)
	switch own := goroutines[id].holdOf(l); {
	case own != nil:
		own.confirm()
		own.end()
	case mode == Shared && l.unknownReaders > 0:
		l.unknownReaders--
	case mode == Shared:
		// Nothing tells whose hold this was, so none of them counts any longer.
		l.unknownReaders = max(0, len(l.holds)-1)
		l.handOver()
	default:
		l.handOver()
	}
}

// handOver ends the lock's holds on behalf of their goroutines.
func (l *lock) handOver() {
	for _, h := range l.holds {
		noteHandOver(h)
	}
	l.disownHolds()
}

// Downgrade comes before the exclusive hold becomes a shared one.
func (t *Tracker) Downgrade() {
	mu.Lock()
	defer mu.Unlock()
	for _, h := range lockFor(t).holds {
		h.mode = Shared
	}
}

// CallerMayHold reports whether the caller holds the lock in that mode or a stronger one. It
// is true also where the holders are not known.
func (t *Tracker) CallerMayHold(mode Mode) bool {
	id := goid.Get()
	mu.Lock()
	defer mu.Unlock()
	l := lockFor(t)
	own := goroutines[id].holdOf(l)
	if len(l.holds) == 0 || mode == Shared && l.unknownReaders > 0 {
		return true
	}
	return own != nil && (mode == Shared || own.mode == Exclusive)
}

// disownHolds ends the lock's holds as ones that their goroutines were not going to end, and takes back what rested on them.
func (l *lock) disownHolds() {
	for len(l.holds) > 0 {
		h := l.holds[len(l.holds)-1]
		for _, e := range h.added {
			e.Data.disowned = true
			order.Remove(e)
		}
		l.handedOver = true
		h.dismiss()
		h.end()
	}
}

func (h *hold) end() {
	g := goroutines[h.goroutine]
	g.holds, h.lock.holds = without(g.holds, h), without(h.lock.holds, h)
	forgetIfIdle(h.goroutine)
	spareHolds.Put(h)
}

// without looks from the end, where the hold mostly is.
func without(holds []*hold, h *hold) []*hold {
	i := len(holds) - 1
	for holds[i] != h {
		i--
	}
	return slices.Delete(holds, i, i+1)
}
