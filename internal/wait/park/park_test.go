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
	sleeps := []func() Reason{
		func() Reason { return w.Block(nil) },
		func() Reason { return w.Block(closed) },
		func() Reason { return w.Sleep(nil, 0) },
		func() Reason { return w.Sleep(nil, time.Microsecond) },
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
