package selfcheck

import (
	"errors"
	"math"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"github.com/spinwright/spinwright/atomics"
	"github.com/spinwright/spinwright/delay"
	"github.com/spinwright/spinwright/internal/probe/harness"
	"github.com/spinwright/spinwright/internal/probe/runner"
	"github.com/spinwright/spinwright/internal/probe/workload"
	"github.com/spinwright/spinwright/internal/raw"
	"github.com/spinwright/spinwright/internal/sys/clock"
	"github.com/spinwright/spinwright/internal/textbook"
	"github.com/spinwright/spinwright/lwlock"
	"github.com/spinwright/spinwright/tas"
	"github.com/spinwright/spinwright/u64sim"
)

func workers() int { return min(runtime.GOMAXPROCS(0), 16) }

// hammer calls step from every worker, and counts the calls that report a fault.
func hammer(step func(n uint64) (fault bool)) experiment {
	return func(d time.Duration) Count {
		var seen, trials atomic.Uint64
		var wg sync.WaitGroup
		for id := range workers() {
			wg.Go(func() {
				var n uint64
				for watch := clock.Start(); n%64 != 0 || n == 0 || watch.Elapsed() < d; n++ {
					if step(n + uint64(id)) {
						seen.Add(1)
					}
				}
				trials.Add(n)
			})
		}
		wg.Wait()
		return Count{seen.Load(), trials.Load()}
	}
}

// tearing writes values whose halves are equal, and reads them back.
func tearing(write func(uint32), read func() (lo, hi uint64)) experiment {
	return hammer(func(n uint64) bool {
		if n%4 == 0 {
			write(uint32(n * 0x9e3779b9))
		}
		lo, hi := read()
		return lo != hi
	})
}

func tearing64(store func(uint64), load func() uint64) experiment {
	return tearing(func(v uint32) { store(uint64(v)<<32 | uint64(v)) }, func() (lo, hi uint64) {
		v := load()
		return v & (1<<32 - 1), v >> 32
	})
}

func tearing128(store func(lo, hi uint64), load func() (lo, hi uint64)) experiment {
	return tearing(func(v uint32) { store(uint64(v), uint64(v)) }, load)
}

// losing counts the increments that do not arrive.
func losing(increment func(), total func() uint64) experiment {
	return func(d time.Duration) Count {
		before := total()
		c := hammer(func(uint64) bool { increment(); return false })(d)
		arrived := total() - before
		c.Seen = max(arrived, c.Trials) - min(arrived, c.Trials)
		return c
	}
}

// excluding counts the times that a worker finds another inside.
func excluding(lock, unlock func()) experiment {
	var inside atomic.Int32
	return hammer(func(uint64) bool {
		lock()
		crowded := inside.Add(1) != 1
		inside.Add(-1)
		unlock()
		return crowded
	})
}

// sampling runs one of probe's own variants, which checks its invariant once a sample.
func sampling(v runner.Variant) experiment {
	return func(d time.Duration) (c Count) {
		cell := harness.Setup{Cell: harness.Cell{Mode: harness.Goroutine, Workers: workers(), CPUs: runtime.GOMAXPROCS(0)}}
		for watch, first := clock.Start(), true; first || watch.Elapsed() < d; first = false {
			trial, err := v.New(cell)
			var s harness.Sample
			if err == nil {
				s, err = harness.Measure(cell, trial)
			}
			if c.Trials += s.Ops; err != nil && !errors.Is(err, harness.ErrUnscheduled) {
				c.Seen++
			}
		}
		return c
	}
}

func integrityTests() []family {
	var halves [2]atomic.Uint32
	var native atomics.Uint64
	var float atomics.Float64
	var simulated u64sim.Uint64
	doubles := make([]atomics.Uint128, 3) // both alignments, and one to count in
	seq := tas.NewSeq[[2]uint64]()
	torn := family{"torn values", false, tearing(
		func(v uint32) { halves[0].Store(v); halves[1].Store(v) },
		func() (lo, hi uint64) { return uint64(halves[0].Load()), uint64(halves[1].Load()) },
	), []subject{
		{"Uint64", tearing64(native.Store, native.Load)},
		{"Uint64, relaxed", tearing64(native.StoreRelaxed, native.LoadRelaxed)},
		{"Float64", tearing64( // without the bit that could make it a NaN, which need not keep its bits
			func(v uint64) { float.Store(math.Float64frombits(v &^ (1<<62 | 1<<30))) }, func() uint64 { return math.Float64bits(float.Load()) })},
		{"u64sim.Uint64", tearing64(simulated.Store, simulated.Load)},
		{"Uint128", tearing128(doubles[0].Store, doubles[0].Load)},
		{"Uint128, other alignment", tearing128(doubles[1].Store, doubles[1].Load)},
		{"tas.Seq", tearing128(func(lo, hi uint64) { seq.Store([2]uint64{lo, hi}) }, func() (lo, hi uint64) { v := seq.Load(); return v[0], v[1] })},
	}}

	var unguarded atomic.Uint64
	counter := &doubles[2]
	lost := family{"lost updates", false, losing(func() { unguarded.Store(unguarded.Load() + 1) }, unguarded.Load), []subject{
		{"Uint128.CompareAndSwap", losing(func() {
			for lo, hi := counter.Load(); !counter.CompareAndSwap(lo, hi, lo+1, hi+1); {
				lo, hi = counter.Load()
			}
		}, func() uint64 { _, hi := counter.Load(); return hi })},
	}}
	var striped tas.Striped[uint64]
	lost.subjects = append(lost.subjects, subject{"tas.Striped", losing(
		func() { striped.Update(func(n *uint64) { *n++ }) },
		func() (sum uint64) { striped.Each(func(n *uint64) { sum += *n }); return sum },
	)})
	var counted atomics.Counter
	var drained atomic.Int64
	lost.subjects = append(lost.subjects, subject{"Counter.Drain", losing(
		func() { counted.Add(1); drained.Add(counted.Drain()) },
		func() uint64 { return uint64(drained.Load() + counted.Load()) },
	)})
	questions, _ := workload.Select("fetchadd", "exchange", "floatadd") // which exist
	for _, q := range questions {
		for _, v := range q.Variants {
			lost.subjects = append(lost.subjects, subject{q.Name + " " + v.Name, sampling(v)})
		}
	}

	var spinlock tas.Lock
	var lw lwlock.Lock
	var flag atomics.Flag
	exclusion := family{"mutual exclusion", false, excluding(raw.Checkpoint, raw.Checkpoint), []subject{
		{"tas.Lock", excluding(spinlock.Lock, spinlock.Unlock)},
		{"lwlock.Lock", excluding(lw.Lock, lw.Unlock)},
		{"atomics.Flag", excluding(func() {
			for b := (delay.Backoff{}); flag.TestAndSet(); {
				b.Wait()
			}
		}, flag.Clear)},
	}}
	for _, v := range textbook.All() {
		l := v.New()
		exclusion.subjects = append(exclusion.subjects, subject{v.Name, excluding(l.Lock, func() {
			defer func() { _ = recover() }() // a second holder's unlock panics; the fault is counted already
			l.Unlock()
		})})
	}
	return []family{torn, lost, exclusion, readersAndWriters(), earlyReleases(), lostItems(), lostSignals()}
}
