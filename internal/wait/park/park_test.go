package park

import (
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/spinwright/spinwright/internal/test/testkit"
)

// However many wake it, and wherever it sleeps, no wake-up is lost and none is fatal.
func TestWakeUpsRaceWithSleeps(t *testing.T) {
	var pool Pool[struct{}]
	w := pool.Get()
	closed := make(chan struct{})
	close(closed)
	sleeps := []func() bool{
		func() bool { return w.Block(nil) },
		func() bool { return w.Block(closed) },
		func() bool { return w.Sleep(nil) },
		func() bool { return w.sleepWithoutChannel(nil) },
		func() bool { return w.sleepWithoutChannel(closed) },
	}
	const wakers = 3
	wakeUps := int64(testkit.Scale(20_000))
	var sent atomic.Int64
	testkit.Parallel(t, 1+wakers, func(id int) {
		if id > 0 {
			for range wakeUps {
				sent.Add(1)
				w.Wake()
			}
			return
		}
		for i := 0; sent.Load() < wakers*wakeUps; i++ {
			sleeps[i%len(sleeps)]()
		}
	})
}

// A Waiter that has slept in a bubble must keep nothing of it.
func TestAPooledWaiterPassesBetweenBubbles(t *testing.T) {
	var pool Pool[struct{}]
	w := pool.Get()
	sleep := func(t *testing.T) {
		done := make(chan struct{})
		go close(done)
		if w.Sleep(done) {
			t.Error("it was woken")
		}
		go w.Wake()
		if !w.Sleep(make(chan struct{})) {
			t.Error("it was cancelled")
		}
	}
	for range 2 {
		synctest.Test(t, sleep)
		synctest.Test(t, sleep)
		sleep(t)
	}
}

func TestBubbledPollsAreFewAndCannotOverflowTheClock(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const year = 365 * 24 * time.Hour
		polls := 0
		for waited := time.Duration(0); waited < year; polls++ {
			waited += pollGap(waited)
		}
		if polls > 10_000 {
			t.Errorf("a year takes %d polls", polls)
		}
		time.Sleep(101 * year)
		if gap := pollGap(year); gap > time.Second {
			t.Errorf("in %d the gap is %v", time.Now().Year(), gap)
		}
	})
}
