package explore

import (
	"fmt"
	"testing"
)

// A litmus is a small program on words that start as zero. It returns what its threads saw.
type litmus func(x, y *uint32) []uint32

// shows reports whether any schedule gives an outcome. Each of these needs at most
// two preemptions or stale reads, and the search must get past that.
func shows(t *testing.T, program litmus, outcome string) (shown bool) {
	const runs, depth = 40_000, 3
	r := Search(func() {
		seen := program(new(uint32), new(uint32))
		shown = shown || fmt.Sprint(seen) == outcome
	}, runs, 0, 0)
	if r.Failure != nil || r.Exhausted < depth {
		t.Fatalf("%+v", r)
	}
	return shown
}

// at runs threads at once, each of which may fill in some of what was seen.
func at(results int, threads ...func(seen []uint32)) []uint32 {
	seen := make([]uint32, results)
	for _, thread := range threads {
		Go(func() { thread(seen) })
	}
	Join()
	return seen
}

// A relaxed fence does nothing.
const noFence = Relaxed

func storeBuffering(store, fence, load Order) litmus {
	side := func(i int, mine, other *uint32) func([]uint32) {
		return func(seen []uint32) {
			Store(mine, 1, store)
			Fence(fence)
			seen[i] = Load(other, load)
		}
	}
	return func(x, y *uint32) []uint32 { return at(2, side(0, x, y), side(1, y, x)) }
}

func messagePassing(writeFence, store, load, readFence Order) litmus {
	return func(data, flag *uint32) []uint32 {
		return at(2, func([]uint32) {
			Store(data, 1, Relaxed)
			Fence(writeFence)
			Store(flag, 1, store)
		}, func(seen []uint32) {
			seen[0] = Load(flag, load)
			Fence(readFence)
			seen[1] = Load(data, Relaxed)
		})
	}
}

// flagAfter is message passing in which all but the flag's store is sequentially consistent.
func flagAfter(store Order) litmus {
	return func(data, flag *uint32) []uint32 {
		return at(2, func([]uint32) {
			Store(data, 1, SeqCst)
			Store(flag, 1, store)
		}, func(seen []uint32) { seen[0], seen[1] = Load(flag, SeqCst), Load(data, SeqCst) })
	}
}

// independentReads is IRIW: do two readers agree on the order of two writes?
func independentReads(store, load Order) litmus {
	reader := func(i int, first, second *uint32) func([]uint32) {
		return func(seen []uint32) { seen[i], seen[i+1] = Load(first, load), Load(second, load) }
	}
	return func(x, y *uint32) []uint32 {
		return at(4, func([]uint32) { Store(x, 1, store) }, func([]uint32) { Store(y, 1, store) }, reader(0, x, y), reader(2, y, x))
	}
}

// causality is WRC: is a write that another thread has seen passed on?
func causality(store, load Order) litmus {
	return func(x, y *uint32) []uint32 {
		return at(3, func([]uint32) { Store(x, 1, Relaxed) }, func(seen []uint32) {
			seen[0] = Load(x, Relaxed)
			Store(y, 1, store)
		}, func(seen []uint32) { seen[1], seen[2] = Load(y, load), Load(x, Relaxed) })
	}
}

// readTwice is CoRR: can one word go back in time?
func readTwice(x, _ *uint32) []uint32 {
	return at(2, func([]uint32) { Store(x, 1, Relaxed) }, func(seen []uint32) { seen[0], seen[1] = Load(x, Relaxed), Load(x, Relaxed) })
}

// releaseSequence has a third thread add to the flag, or overwrite it.
func releaseSequence(add bool) litmus {
	return func(data, flag *uint32) []uint32 {
		return at(2, func([]uint32) {
			Store(data, 1, Relaxed)
			Store(flag, 1, Release)
		}, func([]uint32) {
			if add {
				Update(flag, Relaxed, func(old uint32) (uint32, bool) { return 2, old == 1 })
			} else if Load(flag, Relaxed) == 1 {
				Store(flag, 2, Relaxed)
			}
		}, func(seen []uint32) { seen[0], seen[1] = Load(flag, Acquire), Load(data, Relaxed) })
	}
}

// seqlock reads data and then validates it, with sequentially consistent operations on the count.
func seqlock(readFence Order) litmus {
	return func(count, data *uint32) []uint32 {
		return at(2, func([]uint32) {
			Store(count, 1, SeqCst)
			Fence(Release)
			Store(data, 1, Relaxed)
		}, func(seen []uint32) {
			seen[0] = Load(data, Relaxed)
			Fence(readFence)
			seen[1] = Load(count, SeqCst)
		})
	}
}

func loadBuffering(x, y *uint32) []uint32 {
	side := func(i int, from, to *uint32) func([]uint32) {
		return func(seen []uint32) {
			seen[i] = Load(from, Relaxed)
			Store(to, 1, Relaxed)
		}
	}
	return at(2, side(0, x, y), side(1, y, x))
}

func TestLitmus(t *testing.T) {
	if testing.Short() {
		t.Skip("the outcomes are the same in every build")
	}
	const allowed, forbidden = true, false
	for _, c := range []struct {
		name    string
		program litmus
		outcome string
		want    bool
	}{
		{"store buffering, release and acquire", storeBuffering(Release, noFence, Acquire), "[0 0]", allowed},
		{"store buffering, release stores", storeBuffering(Release, noFence, SeqCst), "[0 0]", allowed},
		{"store buffering, acquire loads", storeBuffering(SeqCst, noFence, Acquire), "[0 0]", allowed},
		{"store buffering, sequentially consistent", storeBuffering(SeqCst, noFence, SeqCst), "[0 0]", forbidden},
		{"store buffering, full fences", storeBuffering(Relaxed, SeqCst, Relaxed), "[0 0]", forbidden},
		{"message passing, a relaxed store", messagePassing(noFence, Relaxed, Acquire, noFence), "[1 0]", allowed},
		{"message passing, a relaxed load", messagePassing(noFence, Release, Relaxed, noFence), "[1 0]", allowed},
		{"message passing, one fence", messagePassing(Release, Relaxed, Relaxed, noFence), "[1 0]", allowed},
		{"message passing, release and acquire", messagePassing(noFence, Release, Acquire, noFence), "[1 0]", forbidden},
		{"message passing, both fences", messagePassing(Release, Relaxed, Relaxed, Acquire), "[1 0]", forbidden},
		{"message passing, only the flag relaxed", flagAfter(Relaxed), "[1 0]", allowed},
		{"message passing, only the flag released", flagAfter(Release), "[1 0]", forbidden},
		{"independent reads, release and acquire", independentReads(Release, Acquire), "[1 0 1 0]", allowed},
		{"independent reads, sequentially consistent loads", independentReads(Release, SeqCst), "[1 0 1 0]", forbidden},
		{"independent reads, sequentially consistent", independentReads(SeqCst, SeqCst), "[1 0 1 0]", forbidden},
		{"causality, relaxed", causality(Relaxed, Relaxed), "[1 1 0]", allowed},
		{"causality, release and acquire", causality(Release, Acquire), "[1 1 0]", forbidden},
		{"coherence, forwards", readTwice, "[0 1]", allowed},
		{"coherence, backwards", readTwice, "[1 0]", forbidden},
		{"release sequence, broken by a store", releaseSequence(false), "[2 0]", allowed},
		{"release sequence, continued by an update", releaseSequence(true), "[2 0]", forbidden},
		{"seqlock, no read fence", seqlock(noFence), "[1 0]", allowed},
		{"seqlock, a read fence", seqlock(Acquire), "[1 0]", forbidden},
		// C11 and Arm allow this one. If it ever shows, the manual is out of date.
		{"load buffering, which is not modelled", loadBuffering, "[1 1]", forbidden},
	} {
		if got := shows(t, c.program, c.outcome); got != c.want {
			t.Errorf("%s: %s shown: %v", c.name, c.outcome, got)
		}
	}
}
