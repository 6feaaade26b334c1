package tas

import (
	"runtime"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/spinwright/spinwright/internal/sys/route"
	"github.com/spinwright/spinwright/internal/test/testkit"
)

func TestStripedFieldsChangeTogether(t *testing.T) {
	type pair struct{ a, b int }
	var s Striped[pair]
	var drained int
	drain := func() {
		s.Each(func(p *pair) {
			if p.a != p.b {
				t.Errorf("saw half an update: %v", *p)
			}
			drained, *p = drained+p.a, pair{}
		})
	}
	var oneReader sync.Mutex
	calls := testkit.Hammer(t, 4*route.Shards(), 1000, func(id int) {
		s.Update(func(p *pair) {
			if p.a++; p.a%64 == 0 {
				runtime.Gosched()
			}
			p.b++
		})
		if id == 0 && oneReader.TryLock() {
			drain()
			oneReader.Unlock()
		}
	})
	if drain(); drained != calls {
		t.Errorf("%d of %d updates arrived", drained, calls)
	}
}

func TestStripedAvoidsACopyThatIsInUse(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var s Striped[int]
		var wg sync.WaitGroup
		start, workers := time.Now(), 4*route.Shards()
		for range workers {
			wg.Go(func() { s.Update(func(n *int) { time.Sleep(time.Second); *n++ }) })
		}
		wg.Wait()
		used, sum := 0, 0
		s.Each(func(n *int) { used, sum = used+min(*n, 1), sum+*n })
		if sum != workers || used < route.Shards()/2+1 {
			t.Errorf("%d of %d updates arrived, in %d copies, after %v", sum, workers, used, time.Since(start))
		}
	})
}

func TestStripedSurvivesAPanic(t *testing.T) {
	var s Striped[int]
	testkit.Panics(t, "mine", func() { s.Update(func(*int) { panic("mine") }) })
	testkit.Panics(t, "mine", func() { s.Each(func(*int) { panic("mine") }) })
	copies := 0
	if s.Each(func(*int) { copies++ }); copies != route.Shards() {
		t.Errorf("%d copies", copies)
	}
	testkit.NoAllocs(t, func() { s.Update(func(n *int) { *n += copies }) })
}
