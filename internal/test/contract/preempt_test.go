package contract

import (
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
	held := uint32(1)
	for _, p := range raw.Pairs() {
		testkit.CollectDuring(t, func(collected *atomic.Bool) {
			for !collected.Load() && !raw.Poll(p.Acquire, p.Delay, &held, spin.Polls(p.Delay)) {
				raw.Checkpoint()
			}
		})
		testkit.CollectDuring(t, func(collected *atomic.Bool) {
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
	testkit.CollectDuring(t, func(collected *atomic.Bool) {
		for !collected.Load() {
			delay.Spin()
		}
	})
}
