package tas

import (
	"context"
	"errors"
	"math/rand/v2"
	"reflect"
	"runtime"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/spinwright/spinwright/internal/test/testkit"
)

func TestSignalWakesInOrderAndBroadcastWakesAll(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := Cond{L: new(Lock)}
		c.Signal() // neither is remembered
		c.Broadcast()
		var woken []int
		for id := range 6 {
			go func() {
				c.L.Lock()
				defer c.L.Unlock()
				if id%3 == 1 {
					testkit.Must(t, c.WaitContext(t.Context()))
				} else {
					c.Wait()
				}
				woken = append(woken, id)
			}()
			synctest.Wait()
		}
		time.Sleep(time.Hour)
		for _, want := range [][]int{{0}, {0, 1}, {0, 1, 2}} {
			c.Signal()
			if synctest.Wait(); !slices.Equal(woken, want) {
				t.Fatalf("woken: %v, want %v", woken, want)
			}
		}
		c.Broadcast()
		if synctest.Wait(); len(woken) != 6 {
			t.Errorf("woken: %v", woken)
		}
	})
}

func TestWaitContextReturnsWithTheLock(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var l Lock
		c, left := NewCond(&l), false
		ctx, cancel := context.WithCancel(t.Context())
		l.Lock()
		go func() {
			l.Lock()
			time.Sleep(time.Second)
			cancel()
			runtime.Gosched()
			left = true
			l.Unlock()
		}()
		for range 2 { // the second time, ctx is done already
			if err := c.WaitContext(ctx); !errors.Is(err, context.Canceled) || !left || l.TryLock() {
				t.Errorf("got %v; the other holder has left: %v", err, left)
			}
		}
		if c.line.Len() != 0 {
			t.Error("a cancelled waiter is still in line")
		}
	})
}

// Each signal is for one token, and a waiter that is cancelled takes none. So a lost signal leaves the giver waiting.
func TestCancellationLosesNoSignal(t *testing.T) {
	var mu sync.Mutex
	given, taken := NewCond(&mu), NewCond(&mu)
	tokens, left := 0, testkit.Scale(20_000)
	testkit.Parallel(t, 6, func(id int) {
		rng := rand.New(rand.NewPCG(5, uint64(id)))
		mu.Lock()
		defer mu.Unlock()
		for left > 0 {
			switch {
			case id == 0 && tokens == 0:
				tokens++
				given.Signal()
			case id == 0:
				taken.Wait()
			case id == 1 && tokens == 0:
				given.Wait()
			case id == 1 || signalledWithin(given, time.Duration(rng.IntN(50))*time.Microsecond) && tokens > 0:
				tokens, left = tokens-1, left-1
				taken.Signal()
			}
		}
		given.Broadcast()
	})
	if tokens != 0 || given.line.Len()+taken.line.Len() != 0 {
		t.Errorf("%d tokens and %d waiters are left", tokens, given.line.Len()+taken.line.Len())
	}
}

func signalledWithin(c *Cond, d time.Duration) bool {
	ctx, cancel := context.WithCancel(context.Background())
	defer time.AfterFunc(d, cancel).Stop()
	return c.WaitContext(ctx) == nil
}

func TestADeadlockedCondIsReported(t *testing.T) {
	testkit.Panics(t, "deadlock", func() {
		synctest.Test(t, func(t *testing.T) {
			c := NewCond(new(Lock))
			c.L.Lock()
			_ = c.WaitContext(t.Context())
		})
	})
}

// With a read lock for L, waiters arrive at the same time. One that was not counted would miss the broadcast.
func TestWaitersUnderAReadLock(t *testing.T) {
	var mu sync.RWMutex
	c, round := NewCond(mu.RLocker()), 0
	const waiters = 4
	rounds := testkit.Scale(5000)
	var seen sync.WaitGroup
	testkit.Parallel(t, 1+waiters, func(id int) {
		for r := 1; r <= rounds; r++ {
			if id == 0 {
				seen.Add(waiters)
				mu.Lock()
				round = r
				mu.Unlock()
				c.Broadcast()
				seen.Wait()
				continue
			}
			mu.RLock()
			for round < r {
				c.Wait()
			}
			mu.RUnlock()
			seen.Done()
		}
	})
	if c.plain.arrived != c.plain.signalled {
		t.Errorf("%d arrived, and %d were signalled", c.plain.arrived, c.plain.signalled)
	}
}

func TestCondMisuse(t *testing.T) {
	testkit.Panics(t, "L is nil", new(Cond).Wait)

	c := NewCond(new(Lock))
	testkit.Panics(t, "unlocked", c.Wait)
	copied := new(Cond)
	reflect.ValueOf(copied).Elem().Set(reflect.ValueOf(c).Elem())
	testkit.Panics(t, "copied", copied.Wait)
	testkit.Panics(t, "copied", copied.Signal)
	testkit.Panics(t, "copied", copied.Broadcast)
}
