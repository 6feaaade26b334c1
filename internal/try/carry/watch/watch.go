// Package watch is linked into the tests of a module in which probe looks for deadlocks. The rewritten source calls it.
// It writes scenes for probe to judge, and shakes the goroutines (shake.go).
//
// It keeps no goroutine, which a test that counts them would see, and installs no signal handler.
package watch

import (
	"encoding/json"
	"maps"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/spinwright/spinwright/internal/sys/clock"
	"github.com/spinwright/spinwright/internal/sys/goid"
	"github.com/spinwright/spinwright/internal/wait/deadlock"
)

// The variables by which probe instructs a process. Its children do not inherit them.
const (
	SceneVariable = "SPINWRIGHT_PROBE_SCENE" // the file that always has the latest deadlock.Scene
	SeedVariable  = "SPINWRIGHT_PROBE_SHAKE" // if it is to be shaken
)

var (
	look      func() []byte
	sceneFile string

	looking     sync.Mutex // guards these
	endedAt     time.Time  // the tests, or zero
	last        deadlock.Scene
	restedSince time.Time // or zero

	mu      sync.Mutex // guards the rest
	longest time.Duration
	timers  = map[uint64]time.Time{} // when each goroutine's last AfterFunc is due
	failed  []uint64
)

// Start is called once, with lockdebug.Look of the library whose locks the module has.
func Start(lookAtLocks func() []byte) {
	look, sceneFile = lookAtLocks, take(SceneVariable)
	startShaking(take(SeedVariable))
	if sceneFile != "" {
		time.AfterFunc(shortestGap, keepWriting)
	}
}

func take(variable string) string {
	defer os.Unsetenv(variable)
	return os.Getenv(variable)
}

// shortestGap is between scenes, and so about what it takes to see a hang. A scene
// collects garbage, so with a large heap the gap is longer, and they take a twentieth of the time.
const shortestGap, gapPerCost = 100 * time.Millisecond, 20

// keepWriting goes on after the tests, since TestMain may hang too. But it leaves End's scene for a process that exits soon.
func keepWriting() {
	const tearDown = 2 * time.Second
	began := time.Now()
	if looking.TryLock() {
		if endedAt.IsZero() || began.Sub(endedAt) > tearDown {
			write(scene())
		}
		looking.Unlock()
	}
	time.AfterFunc(max(shortestGap, gapPerCost*time.Since(began)), keepWriting)
}

func scene() *deadlock.Scene {
	s, began := new(deadlock.Scene), time.Now()
	must(json.Unmarshal(look(), s))
	s.Over = !endedAt.IsZero()
	moved := hasMoved.Swap(false) || s.Calls != last.Calls
	if s.HasMoved = last.HasMoved || moved; !s.IsQuiet() {
		restedSince = time.Time{}
	} else if moved || restedSince.IsZero() {
		restedSince = time.Now()
	} else {
		s.Rested = began.Sub(restedSince)
	}
	last = deadlock.Scene{Calls: s.Calls, HasMoved: s.HasMoved}
	mu.Lock()
	defer mu.Unlock()
	s.Longest, s.Failed = longest, slices.Clone(failed)
	for id, due := range timers {
		if due.Add(lateness).After(began) {
			s.Timers = append(s.Timers, id)
		}
	}
	return s
}

// lateness is how long after its time an AfterFunc may begin, on a busy machine.
const lateness = 100 * time.Millisecond

// write gives the file its name when it is whole, since the process may be killed at any time.
func write(s *deadlock.Scene) {
	text, err := json.Marshal(s)
	must(err)
	must(os.WriteFile(sceneFile+".new", text, 0o600))
	_ = os.Rename(sceneFile+".new", sceneFile) // Windows refuses while probe reads, and then probe misses a scene
}

// must ends the program, since probe would take the silence for an all-clear.
func must(err error) {
	if err != nil {
		panic("spinwright: " + err.Error())
	}
}

// End comes after the last test. It lets the goroutines that are left come to rest, and writes the scene.
func End() {
	// Most programs have a goroutine that never rests. Only where a lock is held is a longer wait worth it: its release may be on the way.
	const patience, patienceWithHolds = 100 * time.Millisecond, 500 * time.Millisecond
	looking.Lock()
	defer looking.Unlock()
	if sceneFile == "" || !endedAt.IsZero() { // -count repeats a fuzz target too
		return
	}
	endedAt = time.Now()
	stopShaking()
	began := time.Now()
	for gap := 100 * time.Microsecond; ; gap *= 2 {
		s := scene()
		limit := patience
		if len(s.Holds) > 0 {
			limit = patienceWithHolds
		}
		// It has rested only if it was quiet before the collector looked. A hold may be waiting for a timer's channel, which no dump shows.
		if left := limit - time.Since(began); left > 0 && (s.Rested == 0 || len(s.Holds) > 0) {
			time.Sleep(min(gap, left))
			continue
		}
		write(s)
		return
	}
}

// Begin comes first in each test and subtest.
func Begin(t *testing.T) {
	if t == nil || t.Name() == "" { // it is called as a plain function
		return
	}
	if !strings.Contains(t.Name(), "/") {
		shakeAfresh()
	}
	id := goid.Get()
	t.Cleanup(func() {
		if t.Failed() {
			mu.Lock()
			defer mu.Unlock()
			failed = append(failed, id)
		}
	})
}

// Timer notes for how long a timer is set.
func Timer(d time.Duration) time.Duration {
	if !clock.Bubbled() {
		mu.Lock()
		defer mu.Unlock()
		longest = max(longest, d)
	}
	return d
}

// Deadline is Timer for one that is set for a time.
func Deadline(t time.Time) time.Time {
	Timer(time.Until(t))
	return t
}

// AfterFunc is Timer for time.AfterFunc, whose function may release a lock that the caller holds.
func AfterFunc(d time.Duration) time.Duration {
	const mostTimers = 1 << 12
	if now := time.Now(); !clock.IsBubbled(now) {
		id := goid.Get()
		mu.Lock()
		if len(timers) >= mostTimers {
			maps.DeleteFunc(timers, func(_ uint64, due time.Time) bool { return due.Add(lateness).Before(now) })
		}
		if due := now.Add(d); len(timers) < mostTimers && due.After(timers[id]) {
			timers[id] = due
		}
		mu.Unlock()
	}
	return Timer(d)
}
