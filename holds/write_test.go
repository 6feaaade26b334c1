//go:build lockprofile

package holds

import (
	"bytes"
	"math"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/pprof/profile"

	"github.com/spinwright/spinwright/delay"
	"github.com/spinwright/spinwright/internal/sys/clock"
	"github.com/spinwright/spinwright/internal/test/locktest"
	"github.com/spinwright/spinwright/internal/test/testkit"
	"github.com/spinwright/spinwright/internal/wait/holdtime"
	"github.com/spinwright/spinwright/lwlock"
	"github.com/spinwright/spinwright/tas"
)

type total struct {
	holds int64
	held  time.Duration
}

func read(t *testing.T) *profile.Profile {
	var out bytes.Buffer
	testkit.Must(t, Write(&out))
	p, err := profile.Parse(&out)
	testkit.Must(t, err)
	return p
}

// during returns what f adds to the profile, by "mode innermost-function".
func during(t *testing.T, f func()) map[string]total {
	totals := map[string]total{}
	add := func(sign int64) {
		for _, s := range read(t).Sample {
			_, function, _ := strings.Cut(filepath.Base(s.Location[0].Line[0].Function.Name), ".")
			key := s.Label["mode"][0] + " " + function
			totals[key] = total{totals[key].holds + sign*s.Value[0], totals[key].held + time.Duration(sign*s.Value[1])}
			if totals[key] == (total{}) {
				delete(totals, key)
			}
		}
	}
	add(-1)
	f()
	add(1)
	return totals
}

// long is a hold that is always recorded.
const long = 2 * holdtime.Period

func holdLong(lock, unlock func()) {
	lock()
	defer unlock()
	delay.For(long)
}

func TestEveryWayToHold(t *testing.T) {
	var mu tas.Mutex
	var lw lwlock.Lock
	var rw lwlock.RWMutex
	var sharded lwlock.Sharded
	var striped tas.Striped[int]
	ticket, err := tas.New("ticket")
	testkit.Must(t, err)
	work := func(*int) { delay.For(long) }
	with := func(lock, unlock func()) func() { return func() { holdLong(lock, unlock) } }
	for i, c := range []struct {
		exclusive, shared int64
		hold              func()
	}{
		{1, 0, with(mu.Lock, mu.Unlock)},
		{1, 0, with(func() { mu.TryLock(); mu.TryLock() }, mu.Unlock)},
		{1, 0, with(func() { _ = mu.LockContext(t.Context()) }, mu.Unlock)},
		{1, 0, with(func() { locktest.Elsewhere(mu.Lock) }, mu.Unlock)},
		{1, 0, with(ticket.Lock, ticket.Unlock)},
		{1, 0, with(rw.Lock, rw.Unlock)},
		{1, 0, with(func() { lw.LockOrWait() }, lw.Unlock)},
		{1, 0, with(sharded.Lock, sharded.Unlock)},
		{0, 1, with(rw.RLock, rw.RUnlock)},
		{0, 1, with(func() { rw.TryRLock() }, rw.RLocker().Unlock)},
		{0, 1, with(func() { _ = sharded.RLockContext(t.Context()) }, sharded.RUnlock)},
		{0, 1, with(func() { locktest.Elsewhere(sharded.RLock) }, sharded.RUnlock)},
		{1, 1, with(func() { holdLong(lw.Lock, lw.Downgrade) }, lw.RUnlock)},
		{2, 0, func() { striped.Update(work); striped.Each(work) }},
		{1, 0, func() { tas.NewSeq[int]().Update(work) }},
		{1, 0, func() { synctest.Test(t, func(*testing.T) { holdLong(mu.Lock, mu.Unlock) }) }},
		{1, 0, func() { mu.Lock(); synctest.Test(t, func(*testing.T) { holdLong(func() {}, mu.Unlock) }) }},
	} {
		holds := map[string]int64{}
		watch := clock.Start()
		for key, sum := range during(t, c.hold) {
			mode, function, _ := strings.Cut(key, " ")
			if holds[mode] += sum.holds; sum.held < long*9/10 || sum.held > watch.Elapsed() || function != "holdLong" && !strings.HasPrefix(function, "Test") {
				t.Errorf("case %d: %s held for %v", i, key, sum.held)
			}
		}
		if holds["exclusive"] != c.exclusive || holds["shared"] != c.shared {
			t.Errorf("case %d: %v", i, holds)
		}
	}
	if mu != (tas.Mutex{}) || rw != (lwlock.RWMutex{}) {
		t.Error("an idle lock is not its zero value")
	}
}

// These two return how long they held the lock for, by a clock of their own.
func seldom(l sync.Locker) time.Duration {
	l.Lock()
	defer l.Unlock()
	return work(90 * 20 * time.Microsecond)
}

func often(l sync.Locker) time.Duration {
	l.Lock()
	defer l.Unlock()
	return work(20 * time.Microsecond)
}

func work(d time.Duration) (took time.Duration) {
	for watch := clock.Start(); took < d; {
		took = watch.Elapsed()
	}
	return took
}

func TestEstimatesAreUnbiased(t *testing.T) {
	var l lwlock.RWMutex
	for mode, locker := range map[string]sync.Locker{"exclusive": &l, "shared": l.RLocker()} {
		// A fifth of 4,000 short holds are sampled, so the standard error of their count is 3%.
		const rounds, perRound, tolerance = 400, 10, 0.2
		var inSeldom, inOften time.Duration
		totals := during(t, func() {
			for range rounds {
				inSeldom += seldom(locker)
				for range perRound {
					inOften += often(locker)
				}
			}
		})
		gotSeldom, gotOften := totals[mode+" seldom"], totals[mode+" often"]
		share, want := gotSeldom.held.Seconds()/(gotSeldom.held+gotOften.held).Seconds(), inSeldom.Seconds()/(inSeldom+inOften).Seconds()
		if gotSeldom.holds != rounds || math.Abs(float64(gotOften.holds)/(rounds*perRound)-1) > tolerance || math.Abs(share-want) > 0.05 {
			t.Errorf("%s: %+v and %+v, for %v and %v", mode, gotSeldom, gotOften, inSeldom, inOften)
		}
	}
}

func TestALongReaderIsToldFromShortOnes(t *testing.T) {
	var l lwlock.Sharded
	var took time.Duration
	totals := during(t, func() {
		holdLong(func() {
			l.RLock()
			watch := clock.Start()
			testkit.Hammer(t, 4, 100, func(int) { often(l.RLocker()) })
			took = watch.Elapsed()
		}, l.RUnlock)
	})
	if got := totals["shared holdLong"]; got.holds != 1 || got.held < took {
		t.Errorf("%+v, of a hold of %v", got, took)
	}
}

func TestSharesThatNeverEndAreDropped(t *testing.T) {
	var leaked, l lwlock.Lock
	const leaks = 600
	for range leaks {
		leaked.RLock()
	}
	testkit.Has(t, strings.Join(read(t).Comments, ""), "shared holds are left out")
	if totals := during(t, func() { holdLong(l.RLock, l.RUnlock) }); totals["shared holdLong"].holds != 1 {
		t.Error(totals)
	}
}

func TestSlowPprofOpensIt(t *testing.T) {
	testkit.Slow(t) // it builds pprof
	var mu tas.Mutex
	holdLong(mu.Lock, mu.Unlock)
	path := filepath.Join(t.TempDir(), "holds.pb.gz")
	var out bytes.Buffer
	testkit.Must(t, Write(&out))
	testkit.Must(t, os.WriteFile(path, out.Bytes(), 0o600))
	text, err := testkit.Go(t, nil, "tool", "pprof", "-list=holds.holdLong", "-tagfocus=mode=exclusive", path)
	testkit.Must(t, err)
	testkit.Has(t, text, "delay.For(long)")
}
