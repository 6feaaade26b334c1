package spin

import (
	"sync/atomic"
	"time"

	"github.com/spinwright/spinwright/internal/raw"
	"github.com/spinwright/spinwright/internal/sys/clock"
	"github.com/spinwright/spinwright/internal/tune/knobs"
)

// Pause runs as many of the tuned delay as take about t, and at least one. It reads no clock,
// and returns how long they should have taken.
//
//go:norace
func Pause(t time.Duration) time.Duration {
	d := knobs.Get().Delay
	cost := Cost(d)
	n := max(1, t/cost)
	for range n {
		d.Spin()
	}
	return n * cost
}

var costs [len(raw.DelayNames)]atomic.Int32

// Cost returns how long one delay takes. The first call for a kind measures
// it, in about a tenth of a millisecond.
func Cost(d raw.Delay) time.Duration {
	if c := costs[d].Load(); c != 0 {
		return time.Duration(c)
	}
	return calibrate(d)
}

func calibrate(d raw.Delay) time.Duration {
	// The only real clock in a synctest bubble ticks in microseconds, and a batch must span many.
	const shortestBatch = 16 * time.Microsecond
	batch := func(n int) time.Duration {
		best := time.Second
		for range 3 { // an interrupt only ever adds time
			w := clock.Start()
			for range n {
				d.Spin()
			}
			best = min(best, w.Elapsed())
		}
		return best
	}
	n := 64
	took := batch(n)
	for ; took < shortestBatch; took = batch(n) {
		n *= 2
	}
	cost := max(took/time.Duration(n), 1)
	costs[d].Store(int32(cost))
	return cost
}

// Polls returns how many polls keep one call of raw.Poll within about 10 µs.
// WFE is exempt from that bound, and sleeps once a call.
func Polls(d raw.Delay) int {
	if d == raw.WFE {
		return 2
	}
	const contendedPoll = 200 * time.Nanosecond // the line comes from another core
	return max(2, int(10*time.Microsecond/(Cost(d)+contendedPoll)))
}
