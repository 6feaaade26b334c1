package spin

import (
	"sync/atomic"
	"time"

	"github.com/spinwright/spinwright/internal/raw"
	"github.com/spinwright/spinwright/internal/sys/clock"
	"github.com/spinwright/spinwright/internal/tune/knobs"
)

// Pause runs as many of the tuned delay as take about t, without reading a clock.
func Pause(t time.Duration) {
	d := knobs.Get().Delay
	for n := max(1, t/Cost(d)); n > 0; n-- {
		d.Spin()
	}
}

var costs [len(raw.DelayNames)]atomic.Int32

// Cost returns how long one delay takes. The first call for a kind measures
// it, in some tens of microseconds.
func Cost(d raw.Delay) time.Duration {
	if c := costs[d].Load(); c != 0 {
		return time.Duration(c)
	}
	const batch = 64
	best := time.Second
	for range 5 { // an interrupt only ever adds time
		w := clock.Start()
		for range batch {
			d.Spin()
		}
		best = min(best, w.Elapsed())
	}
	c := max(best/batch, 1)
	costs[d].Store(int32(c))
	return c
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
