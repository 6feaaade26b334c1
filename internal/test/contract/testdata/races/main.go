// Races has small programs that are right or wrong, for the race detector to tell
// apart. With no argument it lists them.
package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"sync"
	"time"

	"github.com/spinwright/spinwright/atomics"
	"github.com/spinwright/spinwright/barrier"
	"github.com/spinwright/spinwright/lwlock"
	"github.com/spinwright/spinwright/queue"
	"github.com/spinwright/spinwright/rcu"
	"github.com/spinwright/spinwright/shm"
	"github.com/spinwright/spinwright/tas"
	"github.com/spinwright/spinwright/u64sim"
)

var data int

// inTurn runs two halves, the second later, with nothing that orders them.
func inTurn(first, second func()) func() {
	return func() {
		var wg sync.WaitGroup
		wg.Go(first)
		wg.Go(func() { time.Sleep(20 * time.Millisecond); second() })
		wg.Wait()
	}
}

func under(a, b sync.Locker) func() {
	return inTurn(func() { a.Lock(); data++; a.Unlock() }, func() { b.Lock(); data++; b.Unlock() })
}

func passing(signal func(), arrived func() bool) func() {
	return inTurn(func() { data++; signal() }, func() {
		for !arrived() {
			runtime.Gosched()
		}
		data++
	})
}

// sleepingReaders has two readers sleep behind a writer, and then write the data one after the other.
func sleepingReaders(l *lwlock.Lock) func() {
	return func() {
		l.Lock()
		var wg sync.WaitGroup
		for i := range 2 {
			wg.Go(func() {
				l.RLock()
				time.Sleep(time.Duration(i) * 20 * time.Millisecond)
				data++
				l.RUnlock()
			})
		}
		time.Sleep(20 * time.Millisecond)
		l.Unlock()
		wg.Wait()
	}
}

// withShards returns a lock whose readers have overlapped for long enough.
func withShards() *lwlock.Sharded {
	l := new(lwlock.Sharded)
	l.RLock()
	defer l.RUnlock()
	for range 100 * runtime.NumCPU() {
		l.RLock()
		l.RUnlock()
	}
	return l
}

// addQueueEdges has a program for each edge of a channel, and for each that a channel lacks.
func addQueueEdges(programs map[string]func()) {
	ctx := context.Background()
	with := func(capacity, items int, program func(q *queue.Bounded[int], send, receive func()) func()) func() {
		return func() {
			q := queue.NewBounded[int](capacity)
			_, _ = q.SendBatch(ctx, make([]int, items))
			program(q, func() { _ = q.Send(ctx, 1) }, func() { _, _ = q.Receive(ctx) })()
		}
	}
	// ordered has the first call follow a write, and the second precede one. Either may begin first.
	ordered := func(first, second func(), firstIsLate bool) func() {
		write, rewrite := func() { data++; first() }, func() { second(); data++ }
		if firstIsLate {
			return inTurn(rewrite, write)
		}
		return inTurn(write, rewrite)
	}
	type q = *queue.Bounded[int]
	for when, late := range map[string]bool{"": false, "-asleep": true} {
		programs["right-queue-item"+when] = with(2, 0, func(_ q, send, receive func()) func() { return ordered(send, receive, late) })
		programs["right-queue-room"+when] = with(2, 2, func(_ q, send, receive func()) func() { return ordered(receive, send, late) })
		programs["right-queue-closed"+when] = with(2, 0, func(q q, _, receive func()) func() { return ordered(q.Close, receive, late) })
		programs["wrong-queue-closed-send"+when] = with(2, 2, func(q q, send, _ func()) func() { return ordered(q.Close, send, late) })
		programs["wrong-queue-other-item"+when] = with(2, 2, func(_ q, send, receive func()) func() { return ordered(send, receive, late) })
		programs["wrong-queue-other-room"+when] = with(2, 0, func(_ q, send, receive func()) func() { return ordered(receive, send, late) })
	}
	programs["wrong-queue-senders"] = with(8, 0, func(_ q, send, _ func()) func() { return ordered(send, send, false) })
	programs["wrong-queue-receivers"] = with(8, 8, func(_ q, _, receive func()) func() { return ordered(receive, receive, false) })
	programs["wrong-queue-len"] = with(8, 0, func(q q, send, _ func()) func() { return ordered(send, func() { q.Len() }, false) })
	programs["wrong-queue-batch"] = with(8, 0, func(q q, _, _ func()) func() {
		items := make([]int, 2)
		return inTurn(func() { _, _ = q.SendBatch(ctx, items) }, func() { items[1]++ })
	})
}

func addRCUEdges(programs map[string]func()) {
	var v, fresh rcu.Value[int]
	v.Replace(1, nil)
	use := func(v *rcu.Value[int]) func() { return func() { r := v.Acquire(); data++; r.Release() } }
	programs["right-rcu-published"] = inTurn(func() { data++; v.Replace(2, nil) }, func() {
		for v.Acquire().Get() != 2 {
			runtime.Gosched()
		}
		data++
	})
	programs["right-rcu-replace"] = func() {
		r := v.Acquire()
		inTurn(func() { data++; r.Release() }, func() { v.Replace(2, func(int) { data++ }) })()
	}
	programs["right-rcu-last-reader"] = func() {
		first, last := v.Acquire(), v.Acquire()
		v.Replace(2, func(int) { data++ })
		inTurn(func() { data++; first.Release() }, last.Release)()
	}
	programs["right-rcu-writer-to-release"] = func() {
		inTurn(func() { data++; v.Replace(2, func(int) { data++ }) }, v.Acquire().Release)()
	}
	programs["right-rcu-swap"] = func() {
		r := v.Acquire()
		inTurn(func() { v.Swap(2); data++ }, func() { data++; r.Release() })()
	}
	programs["wrong-rcu-readers"] = inTurn(use(&v), use(&v))
	programs["wrong-rcu-first-readers"] = inTurn(func() { data++; fresh.Acquire().Release() }, use(&fresh))
	programs["wrong-rcu-after-release"] = inTurn(func() { v.Acquire().Release(); data++ }, func() { v.Swap(2); data++ })
	programs["wrong-rcu-after-replace"] = inTurn(use(&v), func() { v.Replace(2, nil); data++ })
}

type shmLocker struct{ *shm.Mutex }

func (l shmLocker) Lock()   { _, _ = l.Mutex.Lock() }
func (l shmLocker) Unlock() { _ = l.Mutex.Unlock() }

func main() {
	var a, b tas.Lock
	var rw lwlock.Lock
	var word atomics.Uint64
	var sim u64sim.Uint64
	var flag atomics.Flag
	var wide, otherWide atomics.Uint128
	seq := tas.NewSeq[[3]int]()
	flag.TestAndSet()
	programs := map[string]func(){
		"right-tas":       under(&a, &a),
		"wrong-two-locks": under(&a, &b),
		"right-lwlock":    under(&rw, &rw),
		"right-to-reader": under(&rw, rw.RLocker()),
		"right-to-writer": under(rw.RLocker(), &rw),
		"wrong-readers":   under(rw.RLocker(), rw.RLocker()),
		"wrong-sleepers":  sleepingReaders(&rw),
		"wrong-counted":   func() { rw.EnableStats(); sleepingReaders(&rw)() },
		"right-release":   passing(func() { word.StoreRelease(1) }, func() bool { return word.LoadAcquire() == 1 }),
		"right-relaxed":   passing(func() { barrier.Write(); word.StoreRelaxed(1) }, func() bool { defer barrier.Read(); return word.LoadRelaxed() == 1 }),
		"right-u64sim":    passing(func() { sim.Store(1) }, func() bool { return sim.Load() == 1 }),
		"right-flag":      passing(flag.Clear, func() bool { return !flag.TestAndSet() }),
		"right-uint128":   passing(func() { wide.Store(1, 1) }, func() bool { lo, _ := wide.Load(); return lo == 1 }),
		"wrong-uint128":   passing(func() { wide.Store(1, 1) }, func() bool { otherWide.Swap(1, 1); return true }),
		"right-seq":       passing(func() { seq.Store([3]int{1}) }, func() bool { return seq.Load()[0] == 1 }),
		"wrong-fences":    passing(func() { barrier.Full(); barrier.Heavy() }, func() bool { barrier.Heavy(); barrier.Light(); barrier.Full(); return true }),
	}
	for kind, l := range map[string]*lwlock.Sharded{"central": new(lwlock.Sharded), "shards": withShards()} {
		programs["right-"+kind] = under(l, l)
		programs["right-"+kind+"-to-reader"] = under(l, l.RLocker())
		programs["right-"+kind+"-to-writer"] = under(l.RLocker(), l)
		programs["wrong-"+kind+"-readers"] = under(l.RLocker(), l.RLocker())
	}
	q, other := queue.NewBounded[int](1), queue.NewBounded[int](1)
	programs["right-queue"] = passing(func() { _ = q.TrySend(1) }, func() bool { _, err := q.TryReceive(); return err == nil })
	programs["right-queue-close"] = passing(q.Close, func() bool { _, err := q.TryReceive(); return err == queue.ErrClosed })
	programs["wrong-two-queues"] = passing(func() { _ = q.TrySend(1) }, func() bool { return other.TrySend(1) == nil })
	addQueueEdges(programs)
	addRCUEdges(programs)
	programs["wrong-failed-try"] = func() {
		a.Lock()
		passing(func() { a.TryLock() }, func() bool { return !a.TryLock() })()
	}
	programs["wrong-waiter-to-holder"] = func() {
		a.Lock()
		inTurn(func() { data++; a.Lock() }, func() { a.Unlock(); data++ })()
	}
	var striped, otherStriped tas.Striped[int]
	programs["right-striped"] = inTurn(func() { striped.Update(func(n *int) { *n++ }) }, func() { striped.Each(func(n *int) { *n++ }) })
	programs["wrong-two-striped"] = inTurn(func() { striped.Update(func(*int) { data++ }) }, func() { otherStriped.Update(func(*int) { data++ }) })
	for _, name := range tas.Variants() {
		l, _ := tas.New(name)
		programs["right-"+name] = under(l, l)
	}
	dir, _ := os.MkdirTemp("", "races")
	defer os.RemoveAll(dir)
	if region, err := shm.Open(filepath.Join(dir, "region"), 4096); err == nil {
		m, _ := region.Mutex("m")
		n, _ := region.Mutex("n")
		x, _ := region.Uint64("x")
		programs["right-shm"], programs["wrong-shm"] = under(shmLocker{m}, shmLocker{m}), under(shmLocker{m}, shmLocker{n})
		programs["right-shm-uint64"] = passing(func() { x.Add(1) }, func() bool { return x.Load() == 1 })
	}
	for name, program := range programs {
		if len(os.Args) == 1 {
			fmt.Println(name)
		} else if name == os.Args[1] {
			program()
		}
	}
}
