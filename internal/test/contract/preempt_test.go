package contract

import (
	"runtime"
	"sync/atomic"
	"testing"
	"time"

	"github.com/spinwright/spinwright/delay"
	"github.com/spinwright/spinwright/internal/raw"
	"github.com/spinwright/spinwright/internal/test/testkit"
	"github.com/spinwright/spinwright/internal/wait/spin"
	"github.com/spinwright/spinwright/tas"
)

func TestCollectionFinishesWhileGoroutinesSpin(t *testing.T) {
	if !testkit.WithoutSignals(t) {
		return
	}
	var collected atomic.Bool
	while := func(step func()) {
		collected.Store(false)
		var started atomic.Bool
		testkit.Parallel(t, 2, func(id int) {
			for id == 0 && !collected.Load() {
				started.Store(true)
				step()
			}
			if id == 1 {
				testkit.Eventually(t, "the spinner", started.Load)
				runtime.GC()
				collected.Store(true)
			}
		})
	}
	held := uint32(1)
	for _, p := range raw.Pairs() {
		while(func() {
			for !collected.Load() && !raw.Poll(p.Acquire, p.Delay, &held, spin.Polls(p.Delay)) {
				raw.Checkpoint()
			}
		})
		while(func() {
			for !collected.Load() {
				delay.Kind(p.Delay).Spin()
			}
		})
	}
	go delay.For(time.Hour)
	for _, name := range tas.Variants() {
		l, err := tas.New(name)
		testkit.Must(t, err)
		l.Lock()
		go l.Lock()
	}
	while(delay.Spin)
}
