package selfcheck

import (
	"math/rand/v2"
	"runtime"
	"sync"
	"sync/atomic"
	"time"
	"unsafe"

	"github.com/spinwright/spinwright/atomics"
	"github.com/spinwright/spinwright/barrier"
	"github.com/spinwright/spinwright/internal/raw"
	"github.com/spinwright/spinwright/internal/sys/clock"
)

// A site is the memory of one trial. x and y start at zero, on different lines.
type site struct {
	x, y location
}

type location struct {
	plain  uint32
	typed  atomics.Uint32
	double atomics.Uint128
	_      [raw.LinePad - 8 - unsafe.Sizeof(atomics.Uint128{})]byte
}

// A half is what one thread does. It reports whether it saw its part of the forbidden outcome.
type half func(*site) bool

func store(l *location)        { raw.StoreRelaxed32(&l.plain, 1) }
func isSet(l *location) bool   { return raw.LoadRelaxed32(&l.plain) != 0 }
func isClear(l *location) bool { return !isSet(l) }

// litmus runs two halves against each other, and counts the trials in which both report true.
func litmus(first, second half) experiment {
	return func(d time.Duration) (c Count) {
		const batch = 512
		sites := make([]site, batch)
		for watch := clock.Start(); c.Trials == 0 || watch.Elapsed() < d; c.Trials += batch {
			var saw [2][batch]bool
			var arrived atomics.Padded[atomic.Int32]
			var wg sync.WaitGroup
			for side, run := range [2]half{first, second} {
				wg.Go(func() {
					for i := range sites {
						// Each side takes the line that it will load, so that its store is the slow one.
						isSet([2]*location{&sites[i].y, &sites[i].x}[side])
						arrived.Value.Add(1)
						for spins := 0; arrived.Value.Load() < int32(2*i+2); spins++ {
							if spins > 1000 {
								runtime.Gosched()
							}
						}
						for range rand.IntN(64) { // sweep the two across each other
							barrier.Compiler()
						}
						saw[side][i] = run(&sites[i])
					}
				})
			}
			wg.Wait()
			for i := range sites {
				if saw[0][i] && saw[1][i] {
					c.Seen++
				}
			}
			clear(sites)
		}
		return c
	}
}

// storeBuffering: each side stores, then loads. Both must not miss the other's store.
func storeBuffering(first, second func()) experiment {
	return litmus(
		func(s *site) bool { store(&s.x); first(); return isClear(&s.y) },
		func(s *site) bool { store(&s.y); second(); return isClear(&s.x) })
}

// messagePassing: a reader that sees the flag, x, must see the data, y.
func messagePassing(writer, reader func()) experiment {
	return litmus(
		func(s *site) bool { flag := isSet(&s.x); reader(); return isClear(&s.y) && flag },
		func(s *site) bool { store(&s.y); writer(); store(&s.x); return true })
}

// loadBuffering: each side loads, then stores. Both must not see the other's store.
func loadBuffering(first, second func()) experiment {
	return litmus(
		func(s *site) bool { saw := isSet(&s.y); first(); store(&s.x); return saw },
		func(s *site) bool { saw := isSet(&s.x); second(); store(&s.y); return saw })
}

func litmusTests() []family {
	none := barrier.Compiler
	barrier.Heavy() // from here on Light is the cheap one
	fullFences := []subject{{"barrier.Full", storeBuffering(barrier.Full, barrier.Full)}}
	for _, f := range assemblyFences() {
		fullFences = append(fullFences, subject{f.name, storeBuffering(f.fence, f.fence)})
	}
	wide := func(to, from *location) bool {
		to.double.Store(1, 1)
		lo, _ := from.double.Load()
		return lo == 0
	}
	return []family{
		{"store buffering", true, storeBuffering(none, none), append(fullFences,
			subject{"Uint32.Store, Load", litmus(
				func(s *site) bool { s.x.typed.Store(1); return s.y.typed.Load() == 0 },
				func(s *site) bool { s.y.typed.Store(1); return s.x.typed.Load() == 0 })},
			subject{"Uint128.Store, Load", litmus(
				func(s *site) bool { return wide(&s.x, &s.y) },
				func(s *site) bool { return wide(&s.y, &s.x) })})},
		{"asymmetric fence", true, storeBuffering(none, barrier.Full), []subject{
			{"barrier.Light, Heavy", storeBuffering(barrier.Light, barrier.Heavy)},
		}},
		{"message passing", true, messagePassing(none, none), []subject{
			{"barrier.Write, Read", messagePassing(barrier.Write, barrier.Read)},
			{"barrier.Release, Read", messagePassing(barrier.Release, barrier.Read)},
			{"StoreRelease, LoadAcquire", litmus(
				func(s *site) bool { flag := s.x.typed.LoadAcquire() != 0; return isClear(&s.y) && flag },
				func(s *site) bool { store(&s.y); s.x.typed.StoreRelease(1); return true })},
		}},
		{"load buffering", true, loadBuffering(none, none), []subject{
			{"barrier.Read, Release", loadBuffering(barrier.Read, barrier.Release)},
		}},
	}
}

type namedFence struct {
	name  string
	fence func()
}
