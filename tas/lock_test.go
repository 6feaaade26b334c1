package tas

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"
	"unsafe"

	"github.com/spinwright/spinwright/delay"
	"github.com/spinwright/spinwright/internal/raw"
	"github.com/spinwright/spinwright/internal/test/locktest"
	"github.com/spinwright/spinwright/internal/test/testkit"
	"github.com/spinwright/spinwright/internal/tune/knobs"
	"github.com/spinwright/spinwright/internal/wait/hooks"
	"github.com/spinwright/spinwright/internal/wait/spin"
)

func TestLock(t *testing.T) {
	locktest.RunCancellable(t, func() locktest.Cancellable { return new(Lock) })
	if size := unsafe.Sizeof(Lock{}); size > 16 && !hooks.On {
		t.Errorf("a Lock has %d bytes", size)
	}
}

func TestVariants(t *testing.T) {
	for _, k := range delay.Supported() {
		if !slices.Contains(Variants(), "ttas+"+k.String()) {
			t.Errorf("no variant for %v in %v", k, Variants())
		}
	}
	for _, name := range Variants() {
		t.Run(name, func(t *testing.T) {
			locktest.Run(t, func() sync.Locker {
				l, err := New(name)
				testkit.Must(t, err)
				if kind := fmt.Sprintf("%T", l); spin.Off && kind != "*textbook.Semaphore" {
					t.Errorf("under nospin it is a %s", kind)
				}
				return l
			})
		})
	}
	_, err := New("ttas+nap")
	testkit.ErrorHas(t, err, "ttas+nap", "ttas+loop", "mcs")
}

func TestEverySettingWhileInUse(t *testing.T) {
	defer knobs.Force(*knobs.Get())()
	var l Lock
	pairs, count := raw.Pairs(), 0
	calls := testkit.Hammer(t, 4, 50_000, func(int) {
		l.Lock()
		if count++; count%500 == 0 {
			v := knobs.Defaults()
			v.Pair = pairs[count/500%len(pairs)]
			knobs.Force(v)
		}
		l.Unlock()
	})
	if count != calls {
		t.Errorf("%d of %d increments arrived", count, calls)
	}
}

func TestStuckAndVisible(t *testing.T) {
	defer SetStuckHandler(defaultStuckAfter, nil)
	locktest.RunStuck(t, SetStuckHandler, func() (holder, waiter sync.Locker, wait func(context.Context) error) {
		l := new(Lock)
		return l, l, l.LockContext
	})
	locktest.RunVisible(t, func() (holder, waiter sync.Locker) {
		l := new(Lock)
		return l, l
	})
}

func TestAssertHeld(t *testing.T) {
	var m struct{ Mutex }
	testkit.Panics(t, "unlocked", m.AssertHeld)
	m.Lock()
	m.AssertHeld()
	m.Unlock()
	testkit.Panics(t, "unlocked", m.AssertHeld)
}

func TestStuckByDefault(t *testing.T) {
	out, err := testkit.Self(t, nil, "-test.run=^TestThreeMinuteWait$").CombinedOutput()
	testkit.Must(t, err)
	testkit.Has(t, string(out), "still waiting after 2m0s", "TestThreeMinuteWait", "PASS")
}

func TestThreeMinuteWait(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var l Lock
		l.Lock()
		start := time.Now()
		time.AfterFunc(3*time.Minute, l.Unlock)
		if testkit.Must(t, l.LockContext(t.Context())); time.Since(start) != 3*time.Minute {
			t.Errorf("got in after %v", time.Since(start))
		}
	})
}
