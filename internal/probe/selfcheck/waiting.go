package selfcheck

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/spinwright/spinwright/internal/raw"
	"github.com/spinwright/spinwright/internal/sys/clock"
	"github.com/spinwright/spinwright/lwlock"
	"github.com/spinwright/spinwright/queue"
	"github.com/spinwright/spinwright/rcu"
	"github.com/spinwright/spinwright/tas"
)

type noLock struct{}

func (noLock) Lock()   { raw.Checkpoint() }
func (noLock) Unlock() {}

// sharing counts the times that a reader meets a writer.
func sharing(writer, reader sync.Locker) experiment {
	// Long runs of reads make shards, and a burst of writes retires them.
	const period, writeEvery, burst = 1 << 14, 1 << 10, 64
	var version atomic.Uint64 // odd while a writer is in
	return hammer(func(n uint64) bool {
		if n%writeEvery == 0 || n%period < burst {
			writer.Lock()
			version.Add(1)
			version.Add(1)
			writer.Unlock()
			return false
		}
		reader.Lock()
		before := version.Load()
		raw.Checkpoint()
		disturbed := before%2 == 1 || version.Load() != before
		reader.Unlock()
		return disturbed
	})
}

func readersAndWriters() family {
	var lw lwlock.Lock
	var sharded lwlock.Sharded
	return family{"readers beside a writer", false, sharing(noLock{}, noLock{}), []subject{
		{"lwlock.Lock", sharing(&lw, lw.RLocker())},
		{"lwlock.Sharded", sharing(&sharded, sharded.RLocker())},
	}}
}

// A version is what releasing replaces.
type version struct{ released atomic.Bool }

func (v *version) release() { v.released.Store(true) }

func (v *version) isReleased() bool {
	raw.Checkpoint()
	return v.released.Load()
}

// releasing counts the reads that find their version released.
func releasing(replace func(), read func() (released bool)) experiment {
	const replaceEvery = 16
	replace()
	return hammer(func(n uint64) bool {
		if n%replaceEvery == 0 {
			replace()
		}
		return read()
	})
}

func earlyReleases() family {
	// The control releases the old version at once.
	var bare atomic.Pointer[version]
	bare.Store(new(version))
	var value rcu.Value[*version]
	return family{"release under a reader", false, releasing(
		func() { bare.Swap(new(version)).release() },
		func() bool { return bare.Load().isReleased() },
	), []subject{{"rcu.Value", releasing(
		func() { value.Replace(new(version), (*version).release) },
		func() bool {
			ref := value.Acquire()
			defer ref.Release()
			return ref.Get().isReleased()
		},
	)}}}
}

// passing has each worker take one of a few tokens from a queue and put it back. It counts
// the times that a token is missing, or is in two places.
func passing(put func(token int) bool, take func() (token int, ok bool)) experiment {
	inHand := make([]atomic.Bool, workers())
	for token := range inHand {
		put(token)
	}
	return hammer(func(uint64) bool {
		token, ok := take()
		if !ok {
			return true
		}
		doubled := inHand[token].Swap(true)
		inHand[token].Store(false)
		return !put(token) || doubled
	})
}

func lostItems() family {
	// The control is a ring whose ends have no locks.
	ring := make([]atomic.Int32, workers())
	var sent, received atomic.Uint32
	step := func(count *atomic.Uint32) *atomic.Int32 {
		n := count.Load()
		count.Store(n + 1)
		return &ring[n%uint32(len(ring))]
	}
	q := queue.NewBounded[int](workers())
	return family{"lost items", false, passing(
		func(token int) bool { step(&sent).Store(int32(token)); return true },
		func() (int, bool) { return int(step(&received).Load()), true },
	), []subject{{"queue.Bounded", passing(
		func(token int) bool { return q.TrySend(token) == nil },
		func() (int, bool) { token, err := q.TryReceive(); return token, err == nil },
	)}}}
}

// signalling has two goroutines take turns, and counts the waits that last for as long as
// patience although the turn has come. wait is called with mu held.
func signalling(patience time.Duration, wait func(context.Context, *tas.Cond) error) experiment {
	return func(d time.Duration) (c Count) {
		var mu sync.Mutex
		cond, watch, over := tas.NewCond(&mu), clock.Start(), false
		var wg sync.WaitGroup
		for me := range uint64(2) {
			wg.Go(func() {
				mu.Lock()
				defer mu.Unlock()
				for !over {
					if c.Trials%2 == me {
						c.Trials++
						over = watch.Elapsed() > d
						cond.Signal()
						continue
					}
					ctx, cancel := context.WithTimeout(context.Background(), patience)
					if wait(ctx, cond) != nil && c.Trials%2 == me {
						c.Seen++
					}
					cancel()
				}
			})
		}
		wg.Wait()
		return c
	}
}

func lostSignals() family {
	// The control lets go of the mutex for a moment before it waits.
	careless := func(ctx context.Context, c *tas.Cond) error {
		c.L.Unlock()
		clock.Sleep(time.Microsecond)
		c.L.Lock()
		return c.WaitContext(ctx)
	}
	careful := func(ctx context.Context, c *tas.Cond) error { return c.WaitContext(ctx) }
	// A short patience would mistake a slow machine for a fault, and a long one would make the control slow.
	return family{"lost signals", false, signalling(time.Millisecond, careless), []subject{{"tas.Cond", signalling(time.Minute, careful)}}}
}
