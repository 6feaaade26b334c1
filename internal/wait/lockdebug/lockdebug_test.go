//go:build lockdebug

package lockdebug_test

import (
	"context"
	"reflect"
	"runtime"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/spinwright/spinwright/internal/test/locktest"
	"github.com/spinwright/spinwright/internal/test/testkit"
	"github.com/spinwright/spinwright/internal/wait/deadlock"
	"github.com/spinwright/spinwright/internal/wait/lockdebug"
	"github.com/spinwright/spinwright/lwlock"
	"github.com/spinwright/spinwright/tas"
)

var nest, elsewhere = locktest.Nest, locktest.Elsewhere

type rwLock interface {
	locktest.Cancellable
	locktest.RWLocker
	TryRLock() bool
	RLockContext(context.Context) error
}

var rwKinds = map[string]func() rwLock{
	"Lock":    func() rwLock { return new(lwlock.Lock) },
	"RWMutex": func() rwLock { return new(lwlock.RWMutex) },
	"Sharded": func() rwLock { return new(lwlock.Sharded) },
}

func eachKind(t *testing.T, f func(t *testing.T, newLock func() locktest.Cancellable)) {
	t.Run("tas", func(t *testing.T) { f(t, func() locktest.Cancellable { return new(tas.Lock) }) })
	eachRWKind(t, func(t *testing.T, newLock func() rwLock) { f(t, func() locktest.Cancellable { return newLock() }) })
}

func eachRWKind(t *testing.T, f func(t *testing.T, newLock func() rwLock)) {
	for name, newLock := range rwKinds {
		t.Run(name, func(t *testing.T) { f(t, newLock) })
	}
}

// wantReports runs f in a bubble until every suspicion has had its time, and returns the reports.
func wantReports(t *testing.T, want int, f func()) string {
	t.Helper()
	lockdebug.ForgetReports()
	text := locktest.Stderr(t, func() {
		synctest.Test(t, func(*testing.T) {
			f()
			time.Sleep(2 * lockdebug.Grace)
		})
	})
	if got := strings.Count(text, "spinwright: possible deadlock: "); got != want {
		t.Errorf("%d reports, want %d:\n%s", got, want, text)
	}
	return text
}

func TestInversionsAreReportedOnce(t *testing.T) {
	eachRWKind(t, func(t *testing.T, newLock func() rwLock) {
		for _, inversion := range locktest.Inversions {
			t.Run(inversion.Name, func(t *testing.T) {
				wantReports(t, 1, func() {
					for range 2 { // the same code with other locks
						a, b, c := newLock(), newLock(), newLock()
						inversion.Run(a, b, c)
					}
				})
				wantReports(t, 1, func() { // other code with the same locks
					a, b, c := newLock(), newLock(), newLock()
					inversion.Run(a, b, c)
					inversion.Run(a, b, c)
				})
			})
		}
	})
}

func TestRandomNestings(t *testing.T) {
	for seed := range uint64(100) {
		locks := []sync.Locker{new(lwlock.Lock), new(lwlock.Sharded), new(lwlock.RWMutex).RLocker()}
		for range 9 {
			locks = append(locks, new(tas.Lock))
		}
		wantReports(t, int(seed%2), func() { locktest.RandomNestings(seed, locks, seed%2 == 1) })
	}
}

// durably takes l in a way that lets a bubble's clock go on, which Lock does not.
func durably(l locktest.Cancellable) {
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	_ = l.LockContext(ctx) // it is not cancelled until it has returned
}

func first(l locktest.Cancellable)  { durably(l) }
func second(l locktest.Cancellable) { durably(l) }
func third(l locktest.Cancellable)  { durably(l) }
func fourth(l locktest.Cancellable) { durably(l) }

func TestADeadlockIsReportedWithEveryStack(t *testing.T) {
	eachKind(t, func(t *testing.T, newLock func() locktest.Cancellable) {
		a, b := newLock(), newLock()
		text := wantReports(t, 1, func() {
			go func() { first(a); time.Sleep(time.Second); second(b); b.Unlock() }()
			go func() { third(b); time.Sleep(time.Second); fourth(a); a.Unlock() }()
			time.Sleep(time.Minute)
			a.Unlock() // only to end the test
			b.Unlock()
		})
		testkit.Has(t, text, "2 locks are taken in an order", "_test.first()", "_test.second()", "_test.third()", "_test.fourth()", "lockdebug_test.go:")
		if strings.Contains(text, "Tracker") || strings.Contains(text, "Inline") || strings.Contains(text, ".func1()\n\t"+testkit.Root()+"/lwlock") {
			t.Errorf("the stacks have our own frames:\n%s", text)
		}
	})
}

func TestADeadlockThatStopsABubblesClockIsReported(t *testing.T) {
	eachKind(t, func(t *testing.T, newLock func() locktest.Cancellable) {
		l := newLock()
		testkit.Has(t, wantReports(t, 1, func() {
			l.Lock()
			go func() { // only to end the test
				for lockdebug.Reports() == 0 {
					runtime.Gosched()
				}
				l.Unlock()
			}()
			l.Lock()
			defer l.Unlock()
		}), "locks a lock twice")
	})
}

func briefly(lock func(context.Context) error) {
	ctx, cancel := context.WithTimeout(context.Background(), time.Millisecond)
	defer cancel()
	_ = lock(ctx) // it cannot succeed
}

func TestALockTakenAgain(t *testing.T) {
	eachKind(t, func(t *testing.T, newLock func() locktest.Cancellable) {
		l := newLock()
		testkit.Has(t, wantReports(t, 1, func() {
			time.AfterFunc(time.Minute, l.Unlock)
			first(l)
			second(l)
			l.Unlock()
		}), "locks a lock twice", "_test.first()", "_test.second()")
	})
	eachRWKind(t, func(t *testing.T, newLock func() rwLock) {
		testkit.Has(t, wantReports(t, 1, func() {
			l := newLock()
			l.RLock()
			briefly(l.LockContext)
			l.RUnlock()
		}), "locks a lock that it has read-locked")
		testkit.Has(t, wantReports(t, 1, func() {
			l := newLock()
			l.Lock()
			briefly(l.RLockContext)
			l.Unlock()
		}), "read-locks a lock that it has locked")
	})
}

func TestUnlockingElsewhereIsNoFinding(t *testing.T) {
	eachKind(t, func(t *testing.T, newLock func() locktest.Cancellable) {
		wantReports(t, 0, func() {
			a, b := newLock(), newLock()
			for _, wait := range []time.Duration{lockdebug.Grace / 2, time.Hour, time.Hour} { // as a semaphore
				durably(a)
				time.AfterFunc(wait, a.Unlock)
			}
			durably(a)
			a.Unlock()
			for range 2 { // the opposite order comes after, and then before
				a.Lock()
				nest(b)
				elsewhere(a.Unlock)
				nest(b, a)
			}
		})
		wantReports(t, 1, func() { // and it hides none
			a, b := newLock(), newLock()
			a.Lock()
			nest(b)
			elsewhere(a.Unlock)
			nest(a, b)
			nest(b, a)
		})
	})
	eachRWKind(t, func(t *testing.T, newLock func() rwLock) {
		wantReports(t, 0, func() {
			l, other := newLock(), newLock()
			nest(other, l)
			l.RLock()
			elsewhere(l.RLock)
			elsewhere(l.RUnlock) // for either of the two
			l.RLock()
			l.RUnlock() //nolint:staticcheck // empty on purpose
			nest(other)
			elsewhere(l.RUnlock)
			nest(l)
		})
	})
}

func TestATryAddsNoEdgeButItsHoldCounts(t *testing.T) {
	eachKind(t, func(t *testing.T, newLock func() locktest.Cancellable) {
		a, b := newLock(), newLock()
		wantReports(t, 0, func() {
			nest(a, b)
			b.Lock()
			if !a.TryLock() || b.TryLock() {
				t.Error("a try had the wrong result")
			}
			a.Unlock()
			b.Unlock()
		})
		wantReports(t, 1, func() {
			b.TryLock()
			nest(a)
			b.Unlock()
		})
	})
}

func TestPartitions(t *testing.T) {
	p := lwlock.NewPartitioned(2000)
	wantReports(t, 0, func() {
		for range 2 {
			p.LockAll()
			p.UnlockAll()
			nest(p.For(3), p.For(1500))
		}
	})
	wantReports(t, 1, func() { nest(p.For(1900), p.For(2)) })
}

func TestConditionsAndStripes(t *testing.T) {
	wantReports(t, 0, func() {
		var l tas.Lock
		var s tas.Striped[int]
		c := tas.NewCond(&l)
		for range 4 {
			go func() {
				l.Lock()
				defer l.Unlock()
				c.Wait()
				s.Update(func(*int) { l.AssertHeld() })
			}()
		}
		synctest.Wait()
		c.Broadcast()
		s.Each(func(*int) {})
	})
}

func TestMemoryThatIsUsedAgain(t *testing.T) {
	type pair struct{ a, b tas.Lock }
	wantReports(t, 0, func() {
		seen, reused := map[uintptr]bool{}, 0
		for round := range 20 {
			for range 100 {
				p := new(pair)
				address := reflect.ValueOf(p).Pointer()
				if seen[address] {
					reused++
				}
				if seen[address] = true; round%2 == 0 {
					nest(&p.a, &p.b)
				} else {
					nest(&p.b, &p.a)
				}
				p.a.Lock() // and it is freed like that
			}
			runtime.GC()
		}
		if reused == 0 {
			t.Error("no memory was used twice")
		}
	})
	wantReports(t, 0, func() {
		p := new(pair)
		nest(&p.a, &p.b)
		p.a = tas.Lock{}
		nest(&p.b, &p.a)
		*p = pair{}
		nest(&p.a, &p.b)
		if !reflect.DeepEqual(p, new(pair)) {
			t.Error("an idle lock is not its zero value")
		}
	})
}

func TestMemoryIsBounded(t *testing.T) {
	var outer, old tas.Lock
	live := make([]tas.Lock, 2*lockdebug.MostLocks)
	wantReports(t, 1, func() {
		nest(&old, &outer)
		outer.Lock()
		for i := range live {
			if i%1000 == 0 && old.TryLock() {
				old.Unlock()
			}
			nest(&live[i])
			if locks, edges, _ := lockdebug.Size(); locks > lockdebug.MostLocks || edges > lockdebug.MostEdges {
				t.Fatalf("%d locks and %d edges", locks, edges)
			}
		}
		nest(&old) // the locks that are in use have kept their order
		outer.Unlock()
	})
	wantReports(t, 0, func() {
		for i := range live {
			elsewhere(live[i].Lock)
		}
		if locks, _, goroutines := lockdebug.Size(); max(locks, goroutines) > lockdebug.MostLocks {
			t.Errorf("%d locks that are never released, and %d goroutines", locks, goroutines)
		}
	})
	_, _, before := lockdebug.Size()
	testkit.Parallel(t, 1000, func(int) { nest(&outer) })
	if _, _, after := lockdebug.Size(); after > before {
		t.Errorf("%d goroutines that hold nothing are remembered", after-before)
	}
}

func TestAssertionsKnowTheGoroutine(t *testing.T) {
	var l tas.Lock
	var rw lwlock.Lock
	l.Lock()
	rw.Lock()
	l.AssertHeld()
	rw.AssertHeld()
	rw.AssertRHeld()
	elsewhere(func() {
		testkit.Panics(t, "another goroutine", l.AssertHeld)
		testkit.Panics(t, "another goroutine", rw.AssertHeld)
	})
	rw.Downgrade()
	rw.AssertRHeld()
	elsewhere(func() { testkit.Panics(t, "other goroutines", rw.AssertRHeld) })
	rw.RUnlock()
	l.Unlock()
}

func dawdle() { time.Sleep(time.Hour) }

func TestAStuckReportHasTheHolder(t *testing.T) {
	eachKind(t, func(t *testing.T, newLock func() locktest.Cancellable) {
		var text string
		for _, set := range []func(time.Duration, func(time.Duration, []byte)){tas.SetStuckHandler, lwlock.SetStuckHandler} {
			set(time.Minute, func(_ time.Duration, stack []byte) { text = string(stack) })
			defer set(0, nil)
		}
		wantReports(t, 0, func() {
			l := newLock()
			go func() { first(l); dawdle(); l.Unlock() }()
			synctest.Wait()
			second(l)
			l.Unlock()
		})
		testkit.Has(t, text, "_test.second(", "is held by goroutine", "_test.first()", "It is now here", "_test.dawdle(")
	})
}

func TestAGateKeepsOrdersApart(t *testing.T) {
	eachRWKind(t, func(t *testing.T, newLock func() rwLock) {
		gate, a, b := newLock(), newLock(), newLock()
		read := func(locks ...sync.Locker) {
			gate.RLock()
			defer gate.RUnlock()
			nest(locks...)
		}
		wantReports(t, 0, func() {
			nest(gate, a, b)
			nest(gate, b, a)
			read(a, b) // the other order has the gate to itself
		})
		wantReports(t, 1, func() { read(b, a) })
	})
	wantReports(t, 1, func() { // gates that are new each time
		a, b := new(tas.Lock), new(tas.Lock)
		for range 100 {
			nest(new(tas.Lock), a, b)
		}
		nest(new(tas.Lock), b, a)
	})
}

// untilAsleep returns when so many goroutines sleep in a function.
func untilAsleep(function string, n int) {
	for buf := make([]byte, 1<<20); ; time.Sleep(time.Millisecond) {
		asleep := 0
		for _, g := range deadlock.ParseDump(string(buf[:runtime.Stack(buf, true)])) {
			isBlocked := strings.HasPrefix(g.State, "s") && g.State != "sleep" || strings.HasPrefix(g.State, "chan")
			if isBlocked && strings.Contains(deadlock.Trace(g.Stack), function) {
				asleep++
			}
		}
		if asleep >= n {
			return
		}
	}
}

func lockBoth(a, b sync.Locker, met *sync.WaitGroup) {
	a.Lock()
	met.Done()
	met.Wait()
	lockSecond(b)
}

func lockSecond(l sync.Locker) { l.Lock() }

func TestGoroutinesThatWaitForEachOtherAreReportedAtOnce(t *testing.T) {
	lockdebug.ForgetReports()
	a, b := new(tas.Lock), new(lwlock.Lock)
	var met, over sync.WaitGroup
	met.Add(2)
	testkit.Has(t, locktest.Stderr(t, func() {
		over.Go(func() { lockBoth(a, b, &met) })
		over.Go(func() { lockBoth(b, a, &met) })
		untilAsleep("lockSecond", 2)
		lockdebug.Reports() // which orders the report before what follows
	}), "2 goroutines can never go on: lockBoth locked 0x", "Certainty: stuck")
	a.Unlock()
	b.Unlock()
	over.Wait()
}

func forget(l sync.Locker) { l.Lock() }

func TestThePatrolFindsAHoldThatIsNeverReleased(t *testing.T) {
	lockdebug.ForgetReports()
	lockdebug.ForgetHolds()
	var lost, lent, kept tas.Lock
	release := make(chan bool)
	defer close(release)
	kept.Lock()
	defer kept.Unlock()
	elsewhere(func() { forget(&lost) })
	elsewhere(func() {
		lent.Lock()
		go func() { <-release; lent.Unlock() }()
	})
	for buf := make([]byte, 1<<20); strings.Contains(string(buf[:runtime.Stack(buf, true)]), "created by sync.(*WaitGroup).Go"); {
		time.Sleep(time.Millisecond)
	}
	rounds := func(n int) string {
		return locktest.Stderr(t, func() {
			for range n {
				lockdebug.Patrol()
			}
		})
	}
	if early := rounds(2); early != "" {
		t.Errorf("it has had no time to be handed over:\n%s", early)
	}
	text := rounds(20)
	if testkit.Has(t, text, "a hold is never released: forget locked"); strings.Count(text, "possible deadlock") != 1 {
		t.Errorf("want one report:\n%s", text)
	}
}
