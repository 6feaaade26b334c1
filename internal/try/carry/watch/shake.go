package watch

import (
	"math/rand/v2"
	"runtime"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/spinwright/spinwright/internal/sys/clock"
)

// Most deadlocks need one or two goroutines to be late at one or two places. So each test draws a few
// sites that get long delays, and the others get short ones. A delay follows from the seed, the test's
// turn, the site, and how often the test has been there. Which goroutine is there is still the scheduler's choice.
var (
	isShaking atomic.Bool
	seed      uint64
	turn      atomic.Uint64          // tests that have begun
	visits    [1 << 12]atomic.Uint32 // of the present test, by site; those that collide only get fewer delays

	hasMoved atomic.Bool // since the last scene
)

func startShaking(text string) {
	var err error
	seed, err = strconv.ParseUint(text, 10, 64)
	isShaking.Store(err == nil)
}

func stopShaking() { isShaking.Store(false) }

func shakeAfresh() {
	if isShaking.Load() {
		turn.Add(1)
		for i := range visits {
			visits[i].Store(0)
		}
	}
}

// Shake comes before each statement that uses a lock or a channel, and after each that starts a goroutine.
func Shake(site uint32) {
	if !hasMoved.Load() { // which spares the cache line
		hasMoved.Store(true)
	}
	if !isShaking.Load() {
		return
	}
	visit := visits[site%uint32(len(visits))].Add(1)
	switch d := delay(seed+turn.Load(), site, visit); {
	case d == 0:
	case d == yield || clock.Bubbled(): // a sleep there would move the bubble's clock, or wait for it for ever
		runtime.Gosched()
	default:
		time.Sleep(d)
	}
}

const yield = time.Nanosecond

// delay returns 0, yield, or a time to sleep for.
func delay(seed uint64, site, visit uint32) time.Duration {
	const (
		// After so many visits the chance of a delay falls as 1/visit, so that a loop of a million gets about 50.
		freeVisits = 4
		// One site in so many has long delays, of up to longest. A goroutine that is woken takes up to about 100 µs to run.
		slowSites, longest, short = 6, 4 * time.Millisecond, 100 * time.Microsecond
		// One in so many of those is longer still, to outlast a sleep by which the test orders its goroutines.
		slowestSites, slowest = 8, 30 * time.Millisecond
	)
	draw := func(n uint64, of ...uint32) uint64 {
		var rng rand.PCG
		key := uint64(site)
		for _, word := range of {
			key = key*1_000_003 + uint64(word) // a prime that keeps the words apart
		}
		rng.Seed(seed, key)
		rng.Uint64() // the first is too like that of the next seed
		return rng.Uint64() % n
	}
	if draw(uint64(max(visit, freeVisits)), visit, 1) >= freeVisits {
		return 0
	}
	limit := short
	switch kind := draw(slowSites * slowestSites); {
	case kind == 0 && visit <= freeVisits:
		limit = slowest
	case kind < slowestSites:
		limit = longest
	case draw(4, visit, 2) > 0:
		return yield * time.Duration(draw(2, visit, 3))
	}
	return time.Duration(draw(uint64(limit), visit, 4))
}
