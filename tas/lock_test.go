package tas

import (
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
	"unsafe"

	"github.com/spinwright/spinwright/delay"
	"github.com/spinwright/spinwright/internal/raw"
	"github.com/spinwright/spinwright/internal/test/locktest"
	"github.com/spinwright/spinwright/internal/test/testkit"
	"github.com/spinwright/spinwright/internal/tune/knobs"
	"github.com/spinwright/spinwright/internal/wait/spin"
)

func TestLock(t *testing.T) {
	locktest.RunCancellable(t, func() locktest.Cancellable { return new(Lock) })
	if size := unsafe.Sizeof(Lock{}); size > 16 {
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

// An Unlock that looked for waiters just before one came releases the lock and wakes nobody.
func TestMissedWakeUpIsPolledFor(t *testing.T) {
	synctest.Test(t, func(*testing.T) {
		var l Lock
		l.Lock()
		time.AfterFunc(time.Millisecond, func() { atomic.StoreUint32(&l.state, 0) })
		SetStuckHandler(time.Second, func(time.Duration, []byte) { t.Error("the waiter did not poll") })
		defer stuck.Store(nil)
		l.Lock()
	})
}

func TestSleepersEnterInOrder(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var l Lock
		var order []int
		l.Lock()
		for id := range 20 {
			go func() { l.Lock(); order = append(order, id); l.Unlock() }()
			synctest.Wait()
		}
		l.Unlock()
		if synctest.Wait(); len(order) != 20 || !slices.IsSorted(order) {
			t.Errorf("order = %v", order)
		}
	})
}

func TestStuckWaiterReportsOnce(t *testing.T) {
	defer stuck.Store(nil)
	synctest.Test(t, func(t *testing.T) {
		var reports []time.Duration
		SetStuckHandler(time.Minute, func(waited time.Duration, stack []byte) {
			reports = append(reports, waited)
			testkit.Has(t, string(stack), "TestStuckWaiterReportsOnce")
		})
		var l Lock
		l.Lock()
		time.AfterFunc(3*time.Minute, l.Unlock)
		if l.Lock(); !slices.Equal(reports, []time.Duration{time.Minute}) {
			t.Errorf("reports = %v", reports)
		}
	})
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
		if l.Lock(); time.Since(start) != 3*time.Minute {
			t.Errorf("got in after %v", time.Since(start))
		}
	})
}
