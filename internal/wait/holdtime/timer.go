//go:build lockprofile

package holdtime

import (
	"slices"
	"time"

	"github.com/spinwright/spinwright/internal/sys/clock"
)

// On reports whether the tag is set.
const On = true

// A shorter hold is sampled as if it were this long, so that one too short for the clock is counted too.
const shortest = 50 * time.Nanosecond

// A Timer is part of the lock whose holds it times. It is zero while the lock is idle.
type Timer struct {
	since time.Duration // of the exclusive hold, which guards it
}

// Begin comes after the lock has been acquired.
//
//go:norace
func (t *Timer) Begin(shared bool) {
	if shared {
		t.beginShared()
	} else {
		t.since = clock.Uptime()
	}
}

// End comes before the lock is released. It ignores a release that has no hold, at which the lock panics.
//
//go:norace
func (t *Timer) End(shared bool) {
	now := clock.Uptime()
	var since time.Duration
	if shared {
		since = t.endShared()
	} else {
		since, t.since = t.since, 0
	}
	if since != 0 {
		sample(shared, since, max(0, now-since-readingTime))
	}
}

// sample weights a hold by the inverse of its chance, which keeps both the count and the time unbiased.
func sample(shared bool, since, held time.Duration) {
	chance := min(max(held, shortest), Period)
	if draw(since) < chance {
		weight := float64(Period) / float64(chance)
		charge(shared, weight, weight*float64(held))
	}
}

// draw returns a time under Period, as if at random. It is a hash of a hold's start, which
// says nothing of its length. Package rand would add a tenth to the cost of timing a hold.
func draw(since time.Duration) time.Duration {
	x := uint64(since) * golden
	x = (x ^ x>>32) * golden
	return time.Duration(x >> 32 * uint64(Period) >> 32)
}

// golden is the multiplier of Fibonacci hashing, whose high bits are the good ones.
const golden = 0x9e3779b97f4a7c15

// readingTime is what an empty hold measures. Left in, it would make many short holds look like a long one.
var readingTime = func() time.Duration {
	var gaps [31]time.Duration
	for i := range gaps {
		before := clock.Uptime()
		gaps[i] = clock.Uptime() - before
	}
	slices.Sort(gaps[:])
	return gaps[len(gaps)/2]
}()
