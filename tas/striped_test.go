package tas

import (
	"runtime"
	"sync"
	"testing"

	"github.com/spinwright/spinwright/internal/sys/route"
	"github.com/spinwright/spinwright/internal/test/locktest"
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
	var s Striped[int]
	workers, leave := 4*route.Shards(), make(chan struct{})
	for range workers {
		locktest.Begin(func() { s.Update(func(n *int) { <-leave; *n++ }) })
	}
	close(leave)
	locktest.Settle()
	used, sum := 0, 0
	s.Each(func(n *int) { used, sum = used+min(*n, 1), sum+*n })
	if sum != workers || used < route.Shards()/2+1 {
		t.Errorf("%d of %d updates arrived, in %d copies", sum, workers, used)
	}
}

func copiesOf(s *Striped[int]) (copies int) {
	s.Each(func(*int) { copies++ })
	return copies
}

func TestCopiesComeWithACollisionAndGoByGOMAXPROCS(t *testing.T) {
	for _, procs := range []int{1, 3 * runtime.NumCPU()} {
		locktest.Procs(t, procs)
		var s Striped[int]
		testkit.NoAllocs(t, func() { s.Update(func(*int) {}) })
		alone := copiesOf(&s)
		s.Update(func(*int) { locktest.Elsewhere(func() { s.Update(func(*int) {}) }) })
		if copies := copiesOf(&s); alone != 1 || copies != 1+2*procs {
			t.Errorf("%d copies and then %d, with GOMAXPROCS=%d", alone, copies, procs)
		}
		testkit.NoAllocs(t, func() { s.Update(func(*int) {}) })
	}
}

func TestReadersMakeNoCopies(t *testing.T) {
	var s Striped[int]
	testkit.Hammer(t, 3, 5000, func(id int) {
		if id == 0 {
			s.Update(func(n *int) { *n++ })
		} else {
			copiesOf(&s)
		}
	})
	if copies := copiesOf(&s); copies != 1 {
		t.Errorf("%d copies for one updater", copies)
	}
}

func TestStripedSurvivesAPanic(t *testing.T) {
	var s Striped[int]
	testkit.Panics(t, "mine", func() { s.Update(func(*int) { panic("mine") }) })
	testkit.Panics(t, "mine", func() { s.Each(func(*int) { panic("mine") }) })
	if s.Update(func(*int) {}); copiesOf(&s) != 1 || s.visitsBegun.Load() != s.visitsEnded.Load() {
		t.Error("a panic left the copy in use")
	}
}
