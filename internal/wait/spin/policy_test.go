package spin

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/spinwright/spinwright/internal/raw"
)

const µs = time.Microsecond

// A world is a made-up machine with one lock, whose waiters come one after the other.
type world struct {
	Policy
	now       time.Duration
	word      uint32
	saturated bool
	frozen    bool          // its clock, as in a synctest bubble
	yieldTook time.Duration // each

	paused, longestRun, run time.Duration // a run is the pausing between two yields
	yields                  int
}

const stalled = 1

func newWorld(t *testing.T) *world {
	if Off {
		t.Skip("nobody polls")
	}
	w, original := &world{now: time.Hour}, machine
	t.Cleanup(func() { machine = original })
	machine.parallel = func(Role) bool { return true }
	machine.saturated = func(*uint32) bool { return w.saturated }
	machine.now = func() time.Duration {
		if w.frozen {
			return time.Hour
		}
		return w.now
	}
	machine.pause = func(d time.Duration) time.Duration {
		w.now, w.paused, w.run = w.now+d, w.paused+d, w.run+d
		w.longestRun = max(w.longestRun, w.run)
		return d
	}
	machine.yield = func() { w.now, w.yields, w.run = w.now+w.yieldTook, w.yields+1, 0 }
	return w
}

// wait is for a hold that has so long to go. It reports whether polling got the lock. If not, the waiter sleeps until the release.
func (w *world) wait(r Role, left time.Duration) bool {
	released := w.now + left
	got := w.Poll(r, &w.word, stalled, func() bool { return w.now >= released })
	if !got {
		w.run = 0
	}
	w.now = max(w.now, released)
	return got
}

// repeat has so many such waits, with work between them. It returns the share that polling ended,
// and the share of the time that went to pauses.
func (w *world) repeat(n int, r Role, left, work time.Duration) (polled, paused float64) {
	start, pausedBefore, got := w.now, w.paused, 0
	for range n {
		if w.wait(r, left) {
			got++
		}
		w.now += work
	}
	return float64(got) / float64(n), float64(w.paused-pausedBefore) / float64(w.now-start)
}

func TestShortHoldsArePolledFor(t *testing.T) {
	for _, r := range []Role{Mutex, Writer, Reader, Awaited, Nested, QueueEnd, Process, AwaitedProcess} {
		if polled, _ := newWorld(t).repeat(1000, r, 300, 1*µs); polled < 0.99 {
			t.Errorf("role %b polled for %.2f of them", r, polled)
		}
	}
}

func TestPollingThatFailsCostsLittleAndComesBack(t *testing.T) {
	w := newWorld(t)
	if polled, paused := w.repeat(10_000, Mutex, 200*µs, 0); polled > 0 || paused > 0.01 {
		t.Errorf("long holds: polled for %.2f, with %.3f of the time in pauses", polled, paused)
	}
	w.repeat(20_000, Mutex, 300, 1*µs) // which outlasts the longest rest after a wait
	if polled, _ := w.repeat(1000, Mutex, 300, 1*µs); polled < 1 {
		t.Errorf("short holds afterwards: polled for %.2f", polled)
	}
}

func TestARareLongHoldDoesNotStopThePolling(t *testing.T) {
	w := newWorld(t)
	for range 100 {
		w.wait(Mutex, time.Millisecond/2)
		if polled, _ := w.repeat(1000, Mutex, 300, 1*µs); polled < 0.99 {
			t.Fatalf("polled for %.2f", polled)
		}
	}
}

func TestALockThatIsTheBottleneckIsSleptOn(t *testing.T) {
	if _, paused := newWorld(t).repeat(100_000, Mutex, 5*µs, 0); paused > 0.1 {
		t.Errorf("%.2f of the time went to pauses", paused)
	}
	if polled, _ := newWorld(t).repeat(1000, Reader, 5*µs, 0); polled < 0.99 {
		t.Errorf("readers, who have no budget, polled for %.2f", polled)
	}
}

func TestNobodyPollsForAHolderThatIsNotRunning(t *testing.T) {
	w := newWorld(t)
	w.word = stalled
	if w.wait(Mutex, 100) || w.paused > 0 {
		t.Errorf("it paused for %v", w.paused)
	}

	// Each hold ends only once the waiter has given up its CPU, by a yield or a sleep.
	w = newWorld(t)
	const waits, work = 100_000, 1 * µs
	for range waits {
		before := w.yields
		w.Poll(Mutex, &w.word, stalled, func() bool { return w.yields > before })
		w.now += work
	}
	if w.paused > waits*work/50 {
		t.Errorf("%v of pauses in %v of work", w.paused, waits*work)
	}
}

// What each lock may waste adds up, where there are many.
func TestManyLocksWhoseHoldersAreMostlyAwayCostLittle(t *testing.T) {
	for _, yieldTook := range []time.Duration{0, 2 * longAbsence} {
		w := newWorld(t)
		w.yieldTook = yieldTook
		var locks [20]Policy
		const waits, work = 200_000, 5 * µs
		for i := range waits {
			isRunning := i/len(locks)%3 == 0
			locks[i%len(locks)].Poll(Mutex, &w.word, stalled, func() bool { return isRunning })
			w.now += work
		}
		if w.paused > waits*work/10 {
			t.Errorf("yields of %v: %v of pauses in %v of work", yieldTook, w.paused, waits*work)
		}
	}
}

func TestWaitersGiveTheirCPUBack(t *testing.T) {
	for _, saturated := range []bool{false, true} {
		for _, left := range []time.Duration{100, 3 * µs, 30 * µs} {
			w := newWorld(t)
			w.saturated = saturated
			w.wait(Mutex, 0) // after which waits are not rare
			w.repeat(1000, Mutex, left, left+1*µs)
			if w.longestRun > 3*quantum || w.yields == 0 {
				t.Errorf("saturated: %v, holds of %v: %d yields, and up to %v between two", saturated, left, w.yields, w.longestRun)
			}
		}
	}
}

func TestSomeRolesNeverYield(t *testing.T) {
	for _, r := range []Role{Awaited, Nested, QueueEnd, Process, AwaitedProcess} {
		w := newWorld(t)
		w.saturated = true
		if w.repeat(1000, r, 3*µs, 30*µs); w.yields > 0 {
			t.Errorf("role %b yielded", r)
		}
	}
}

func TestAWaiterBehindGoroutinesThatComputeYieldsOnlyOnce(t *testing.T) {
	w := newWorld(t)
	w.yieldTook = 10 * time.Millisecond
	w.wait(Reader, 0) // after which waits are not rare
	if w.wait(Mutex, time.Second) || w.yields != 1 {
		t.Errorf("%d yields", w.yields)
	}
}

func TestASaturatedLockIsLeftAlone(t *testing.T) {
	tries := func(r Role) (perMillisecond, polled float64) {
		w := newWorld(t)
		w.saturated = true
		start, n, got := w.now, 0, 0
		for range 10_000 {
			if w.Poll(r, &w.word, stalled, func() bool { n++; return true }) {
				got++
			}
			w.now += 400
		}
		return float64(n) / float64(w.now-start) * float64(time.Millisecond), float64(got) / 10_000
	}
	for _, r := range []Role{Mutex, Reader, Process} {
		if rate, polled := tries(r); rate > float64(time.Millisecond/quantum) || polled < 0.99 {
			t.Errorf("role %b: %.0f tries a millisecond, and polled for %.2f", r, rate, polled)
		}
	}
	if _, polled := tries(QueueEnd); polled > 0.01 {
		t.Errorf("an end of a queue polled for %.2f, and should sleep", polled)
	}
}

func TestRareWaitsAreAsTheStandardTypes(t *testing.T) {
	for r, want := range map[Role]float64{Mutex: 1, Writer: 0, Reader: 0} {
		w := newWorld(t)
		if polled, _ := w.repeat(100, r, 300, 2*longAbsence); polled != want || w.yields > 0 {
			t.Errorf("role %b polled for %.2f, with %d yields", r, polled, w.yields)
		}
	}
}

func TestEveryWaitEndsThoughTheClockStandsStill(t *testing.T) {
	w := newWorld(t)
	w.frozen, w.saturated = true, true
	for range 100 {
		before := w.paused
		if w.wait(Reader, time.Hour); w.paused-before > 3*pollLimit {
			t.Fatalf("one wait paused for %v", w.paused-before)
		}
	}
}

func TestNobodyPollsInABubble(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var p Policy
		for range 10 {
			p.Poll(Mutex, new(uint32), 0, func() bool { t.Error("it polled"); return true })
		}
	})
}

// locks are not on a stack, which may move. Nor is any lock that two goroutines can reach.
var locks [100]struct {
	word uint32
	_    [3]uint32
}

func TestNeighbouringLocksLearnApart(t *testing.T) {
	seen := map[*Policy]bool{}
	for i := range locks {
		seen[For(&locks[i].word)] = true
	}
	if len(seen) != len(locks) {
		t.Errorf("%d locks have %d policies", len(locks), len(seen))
	}
}

// A bubble's real clock ticks in microseconds, which a short batch rounds to nothing.
func TestADelayCostsTheSameInABubble(t *testing.T) {
	least := func() time.Duration {
		cost := time.Hour
		for range 20 {
			cost = min(cost, calibrate(raw.Loop))
		}
		return cost
	}
	var inside time.Duration
	synctest.Test(t, func(*testing.T) { inside = least() })
	if outside := least(); inside < outside/4 {
		t.Errorf("%v inside, and %v outside", inside, outside)
	}
}
