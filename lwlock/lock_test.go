package lwlock

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
	"unsafe"

	"github.com/spinwright/spinwright/atomics"
	"github.com/spinwright/spinwright/internal/test/locktest"
	"github.com/spinwright/spinwright/internal/test/testkit"
)

func TestConformance(t *testing.T) {
	locktest.RunCancellable(t, func() locktest.Cancellable { return new(Lock) })
	locktest.RunCancellable(t, func() locktest.Cancellable { return new(RWMutex) })
	locktest.RunCancellable(t, func() locktest.Cancellable { return new(Sharded) })
	locktest.Run(t, func() sync.Locker { return withShards() })
	locktest.Run(t, func() sync.Locker { l := new(Lock); l.EnableStats(); return l })
}

var begin = locktest.Begin

func expect(t *testing.T, ok bool, what string) {
	t.Helper()
	if !ok {
		t.Fatal("not so: " + what)
	}
}

func withLock(t *testing.T, name string, f func(t *testing.T, l *Lock)) {
	t.Run(name, func(t *testing.T) {
		l := new(Lock)
		f(t, l)
		locktest.Settle()
		expect(t, reflect.DeepEqual(l, new(Lock)), "the lock ends idle")
	})
}

func TestProtocol(t *testing.T) {
	withLock(t, "a waiting writer keeps new readers out", func(t *testing.T, l *Lock) {
		l.RLock()
		expect(t, l.TryRLock() && !l.TryLock(), "readers share")
		writer := begin(l.Lock)
		reader := begin(l.RLocker().Lock)
		l.RUnlock()
		expect(t, !writer() && !reader() && !l.TryRLock(), "both wait")
		l.RUnlock()
		expect(t, writer() && !reader(), "the writer goes first")
		l.Unlock()
		expect(t, reader(), "then the reader")
		l.RLocker().Unlock()
	})
	withLock(t, "a cancelled writer lets readers in", func(t *testing.T, l *Lock) {
		l.RLock()
		ctx, cancel := context.WithCancel(t.Context())
		var err error
		writer := begin(func() { err = l.LockContext(ctx) })
		reader := begin(l.RLock)
		cancel()
		expect(t, writer() && err != nil && reader() && l.RLockContext(ctx) != nil, "only the reader gets in")
		l.RUnlock()
		l.RUnlock()
	})
	withLock(t, "Downgrade", func(t *testing.T, l *Lock) {
		l.Lock()
		reader := begin(l.RLock)
		writer := begin(l.Lock)
		l.Downgrade()
		expect(t, !l.TryRLock() && reader() && !writer(), "the reader joins, and the writer is next")
		l.RUnlock()
		l.RUnlock()
		expect(t, writer(), "the writer gets in")
		l.Unlock()
	})
	withLock(t, "LockOrWait", func(t *testing.T, l *Lock) {
		expect(t, l.LockOrWait(), "a free lock is taken")
		var acquired [2]bool
		first, second := begin(func() { acquired[0] = l.LockOrWait() }), begin(func() { acquired[1] = l.LockOrWait() })
		l.Downgrade()
		expect(t, !first() && !second(), "a shared hold is waited for too")
		l.RUnlock()
		expect(t, first() && second() && acquired == [2]bool{}, "both return without it")

		l.Lock()
		third := begin(func() { acquired[0] = l.LockOrWait() })
		l.Unlock()
		l.Lock()
		expect(t, third() && !acquired[0], "one release is enough, though the lock is held again")
		l.Unlock()
	})
	withLock(t, "WaitForVar", func(t *testing.T, l *Lock) {
		var v atomics.Uint64
		now, free := l.WaitForVar(&v, 0)
		expect(t, free, "nobody holds it")
		l.Lock()
		watcher := begin(func() { now, free = l.WaitForVar(&v, 0) })
		l.UpdateVar(&v, 0)
		expect(t, !watcher(), "the same value is no news")
		l.UpdateVar(&v, 1<<40)
		expect(t, watcher() && now == 1<<40 && !free, "an update is")
		watcher = begin(func() { now, free = l.WaitForVar(&v, 1<<40) })
		l.UnlockClearVar(&v, 7)
		expect(t, watcher() && now == 7 && free, "the release comes with its value")
	})
	withLock(t, "misuse changes nothing", func(t *testing.T, l *Lock) {
		testkit.Panics(t, "unlocked", l.RUnlock)
		testkit.Panics(t, "unlocked", l.Downgrade)
		l.RLock()
		testkit.Panics(t, "unlocked", l.Unlock)
		l.RUnlock()
		l.Lock()
		testkit.Panics(t, "unlocked", l.RUnlock)
		l.Unlock()
	})
	for name, release := range map[string]func(*Lock){"Unlock": (*Lock).Unlock, "Downgrade": func(l *Lock) { l.Downgrade(); l.RUnlock() }} {
		withLock(t, "the reader joins after "+name, func(t *testing.T, l *Lock) {
			l.Lock()
			writer, reader := begin(l.Lock), begin(l.RLock)
			release(l)
			expect(t, reader() && !writer() && !l.TryRLock(), "it is in, and the writer is next")
			l.RUnlock()
			expect(t, writer(), "then the writer")
			l.Unlock()
		})
	}
	withLock(t, "assertions", func(t *testing.T, l *Lock) {
		testkit.Panics(t, "unlocked", l.AssertRHeld)
		l.RLock()
		l.AssertRHeld()
		writer := begin(func() { l.Lock(); l.AssertHeld(); l.AssertRHeld() })
		testkit.Panics(t, "no writer holds", l.AssertHeld)
		l.RUnlock()
		expect(t, writer(), "the writer gets in")
		l.Unlock()
		testkit.Panics(t, "no writer holds", l.AssertHeld)
	})
}

func TestStats(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var l Lock
		l.RLock()
		l.RUnlock() //nolint:staticcheck // empty on purpose
		expect(t, l.Stats() == Stats{}, "nothing is counted at first")
		l.EnableStats()
		l.Lock()
		time.AfterFunc(time.Second, l.Unlock)
		testkit.Must(t, l.RLockContext(t.Context()))
		expect(t, l.TryRLock() && !l.TryLock(), "readers share")
		l.RUnlock()
		l.RUnlock()
		expect(t, l.Stats() == Stats{Acquisitions: 3, Waits: 1, Waited: time.Second}, fmt.Sprint(l.Stats()))
	})
}

// However many writers came first, every reader that sleeps goes in after the next one.
func TestPhasesAreFair(t *testing.T) {
	const writers, readers = 5, 40
	for kind, newDropIn := range dropIns {
		m := newDropIn()
		var writes, reads atomic.Int32
		m.Lock()
		for range writers {
			begin(func() { m.Lock(); writes.Add(1) })
		}
		for phase := range int32(writers) {
			for range readers {
				begin(func() { m.RLock(); reads.Add(1) })
			}
			m.Unlock()
			locktest.Settle()
			expect(t, reads.Swap(0) == readers && writes.Load() == phase, kind+": all the readers are in")
			for range readers {
				m.RUnlock()
			}
			locktest.Settle()
			expect(t, writes.Load() == phase+1, kind+": then one writer")
		}
		m.Unlock()
	}
}

func TestAWriterMayZeroTheLockAfterTheLastReader(t *testing.T) {
	for _, newDropIn := range dropIns {
		for range testkit.Scale(5000) {
			m := newDropIn()
			var wg sync.WaitGroup
			for range 2 {
				m.RLock()
				wg.Go(m.RUnlock)
			}
			m.Lock()
			m.Unlock() //nolint:staticcheck // empty on purpose
			locktest.Zero(m)
			wg.Wait()
			expect(t, reflect.ValueOf(m).Elem().IsZero(), "it stays zero")
		}
	}
}

// A dropIn has the methods of sync.RWMutex, and two more.
type dropIn interface {
	locktest.Cancellable
	RLock()
	TryRLock() bool
	RLockContext(context.Context) error
	RUnlock()
	RLocker() sync.Locker
}

var dropIns = map[string]func() dropIn{
	"RWMutex": func() dropIn { return new(RWMutex) },
	"Sharded": func() dropIn { return withShards() },
}

func TestStuckAndVisible(t *testing.T) {
	for kind, newDropIn := range dropIns {
		for name, reads := range map[string]struct{ holder, waiter bool }{
			"writers behind a writer": {},
			"readers behind a writer": {waiter: true},
			"writers behind a reader": {holder: true},
		} {
			newLock := func() (holder, waiter sync.Locker, wait func(context.Context) error) {
				m := newDropIn()
				holder, waiter, wait = m, m, m.LockContext
				if reads.holder {
					holder = m.RLocker()
				}
				if reads.waiter {
					waiter, wait = m.RLocker(), m.RLockContext
				}
				return holder, waiter, wait
			}
			t.Run(kind+"/"+name, func(t *testing.T) {
				locktest.RunStuck(t, SetStuckHandler, newLock)
				locktest.RunVisible(t, func() (holder, waiter sync.Locker) {
					holder, waiter, _ = newLock()
					return holder, waiter
				})
			})
		}
	}
}

func TestNoStuckReportsByDefault(t *testing.T) {
	out, err := testkit.Self(t, nil, "-test.run=^TestDayLongWait$").CombinedOutput()
	testkit.Must(t, err)
	expect(t, !strings.Contains(string(out), "stuck"), "this is silent: "+string(out))
}

func TestDayLongWait(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var l Lock
		l.Lock()
		start := time.Now()
		time.AfterFunc(24*time.Hour, l.Unlock)
		testkit.Must(t, l.RLockContext(t.Context()))
		expect(t, time.Since(start) == 24*time.Hour, "it gets in at the release")
		l.RUnlock()
	})
}

func TestEveryContendedCallIsCountedOnce(t *testing.T) {
	var l Lock
	l.EnableStats()
	calls := int64(testkit.Hammer(t, 4, 10_000, func(int) { l.Lock(); l.Unlock() })) //nolint:staticcheck // empty on purpose
	s := l.Stats()
	expect(t, s.Acquisitions == calls && s.Spins+s.Waits <= calls, fmt.Sprint(calls, " calls give ", s))
}

func TestDropInsHaveOnlyTheStandardMethods(t *testing.T) {
	methods := func(of reflect.Type) (names []string) {
		for m := range of.Methods() {
			names = append(names, m.Name)
		}
		return names
	}
	want := append(methods(reflect.TypeFor[*sync.RWMutex]()), "LockContext", "RLockContext")
	slices.Sort(want)
	for _, newDropIn := range dropIns {
		m := newDropIn()
		got := methods(reflect.TypeOf(m))
		expect(t, slices.Equal(got, want), fmt.Sprint(got, " are ", want))

		m.RLock()
		expect(t, m.TryRLock() && m.RLockContext(t.Context()) == nil && !m.TryLock(), "readers share")
		for range 3 {
			m.RUnlock()
		}
		expect(t, m.TryLock() && !m.TryRLock(), "a writer is alone")
	}
}

func TestStress(t *testing.T) {
	for seed := range uint64(4) {
		var l Lock
		var v atomics.Uint64
		var inside atomic.Int32 // readers, or -1
		data := 0
		write := func(rng *rand.Rand) {
			if !inside.CompareAndSwap(0, -1) {
				t.Error("a writer is not alone")
			}
			if data++; rng.IntN(3) == 0 {
				l.UpdateVar(&v, uint64(data))
				runtime.Gosched()
			}
			inside.Store(0)
		}
		read := func(rng *rand.Rand) {
			if inside.Add(1) <= 0 {
				t.Error("a reader is in with a writer")
			}
			before := data
			if rng.IntN(3) == 0 {
				runtime.Gosched()
			}
			if data != before {
				t.Error("the data changed under a reader")
			}
			inside.Add(-1)
			l.RUnlock()
		}
		testkit.Parallel(t, 3+7*int(seed), func(id int) {
			rng := rand.New(rand.NewPCG(seed, uint64(id)))
			for range testkit.Scale(4000) {
				ctx, cancel := context.WithTimeout(t.Context(), time.Duration(rng.IntN(200))*time.Microsecond)
				switch op := rng.IntN(9); {
				case op == 0:
					l.Lock()
					write(rng)
					l.Downgrade()
					read(rng)
				case op == 1 && l.LockContext(ctx) == nil, op == 2 && l.TryLock(), op == 3 && l.LockOrWait():
					write(rng)
					l.UnlockClearVar(&v, 0)
				case op == 4:
					l.RLock()
					read(rng)
				case op == 5 && l.RLockContext(ctx) == nil, op == 6 && l.TryRLock():
					read(rng)
				case op == 7:
					old := v.Load()
					if now, free := l.WaitForVar(&v, old); !free && now == old {
						t.Error("WaitForVar returned for nothing")
					}
				}
				cancel()
			}
		})
		expect(t, reflect.DeepEqual(&l, new(Lock)), "the lock ends idle")
	}
}

// If these returned for an earlier hold's release, a log would be flushed with a hole in it.
func TestWatchersWaitForTheHoldThatTheySaw(t *testing.T) {
	var l Lock
	var v atomics.Uint64
	var began, ended atomic.Int64
	testkit.Hammer(t, 6, 20_000, func(id int) {
		hold := began.Load()
		switch {
		case id < 2:
			l.Lock()
			began.Add(1)
			runtime.Gosched()
			ended.Add(1)
			l.Unlock()
			return
		case id < 4:
			l.WaitForVar(&v, 0)
		case l.LockOrWait():
			l.Unlock()
		}
		if ended.Load() < hold {
			t.Errorf("watcher %d returned during hold %d", id, hold)
		}
	})
}

func TestWaitingDoesNotAllocate(t *testing.T) {
	var l Lock
	var v atomics.Uint64
	release := make(chan struct{})
	defer close(release)
	go func() {
		for range release {
			runtime.Gosched() // with one CPU, so that the other is asleep
			runtime.Gosched()
			l.Unlock()
		}
	}()
	testkit.NoAllocs(t, func() {
		l.Lock()
		release <- struct{}{}
		l.RLock()
		l.RUnlock() //nolint:staticcheck // empty on purpose
		l.Lock()
		release <- struct{}{}
		l.WaitForVar(&v, 0)
	})
}

func TestPartitioned(t *testing.T) {
	for _, n := range []int{0, maxPartitions + 1, math.MaxInt} {
		testkit.Panics(t, fmt.Sprint("at least one partition and at most 16777216, and got ", n), func() { NewPartitioned(n) })
	}
	for _, n := range []uint64{4, 7} {
		p, counts := NewPartitioned(int(n)), make([]int, n)
		if gap := uintptr(unsafe.Pointer(p.For(1))) - uintptr(unsafe.Pointer(p.For(n))); gap < 128 {
			t.Errorf("neighbours are %d bytes apart", gap)
		}
		testkit.Parallel(t, 6, func(id int) {
			for i := range n * 100 {
				if id < 2 {
					p.LockAll()
					counts[i%n]++
					p.UnlockAll()
				} else {
					p.For(i).Lock()
					counts[i%n]++
					p.For(i).Unlock()
				}
			}
		})
		for i, count := range counts {
			expect(t, count == 600, fmt.Sprint("partition ", i, " counted 600"))
		}
	}
}

func BenchmarkCancelWaiters(b *testing.B) {
	for _, n := range []int{1000, 10_000, 100_000} {
		b.Run(fmt.Sprint("waiters=", n), func(b *testing.B) {
			var took time.Duration
			for b.Loop() {
				var l Lock
				var wg sync.WaitGroup
				var started atomic.Int32
				l.Lock()
				cancels := make([]context.CancelFunc, n)
				for i := range cancels {
					var ctx context.Context
					ctx, cancels[i] = context.WithCancel(b.Context())
					wg.Go(func() { started.Add(1); _ = l.LockContext(ctx) })
				}
				for int(started.Load()) < n {
					time.Sleep(time.Millisecond)
				}
				time.Sleep(10 * time.Millisecond) // for the last to fall asleep
				start := time.Now()
				for _, i := range rand.Perm(n) {
					cancels[i]()
				}
				wg.Wait()
				took += time.Since(start)
			}
			b.ReportMetric(float64(took)/float64(b.N*n), "ns/waiter")
		})
	}
}
