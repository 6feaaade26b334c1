//go:build explore

package main

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/spinwright/spinwright/atomics"
	"github.com/spinwright/spinwright/internal/raw"
	"github.com/spinwright/spinwright/internal/test/explore/model"
	"github.com/spinwright/spinwright/internal/test/explore/model/fake/clock"
	"github.com/spinwright/spinwright/internal/tune/knobs"
	"github.com/spinwright/spinwright/internal/wait/spin"
	"github.com/spinwright/spinwright/internal/wal/buffer"
	"github.com/spinwright/spinwright/lwlock"
	"github.com/spinwright/spinwright/queue"
	"github.com/spinwright/spinwright/rcu"
	"github.com/spinwright/spinwright/tas"
)

// A subject is one row of the table.
type subject struct {
	name string
	// ops is how many are counted, after as many again.
	ops int
	// think returns the time until a CPU's next operation.
	think func(cpus int) time.Duration
	// start makes the shared state, and returns one operation on it.
	start func() (operation func(cpu int))
}

const hold = 500 * time.Nanosecond

// saturated asks for more than a lock can give, as soon as there are three CPUs.
func saturated(int) time.Duration { return about(hold) }

// busy asks the same of every machine: that a lock be held two thirds of the time, which
// with its hand-overs is nearly all. That is the worse case for spinning, since no
// one goroutine waits for much of its time.
func busy(cpus int) time.Duration { return about(time.Duration(cpus)*hold*3/2 - hold) }

// inBursts has every CPU come at the same moment, as after a broadcast, with time for all to finish.
func inBursts(int) time.Duration {
	const period = 5 * time.Millisecond
	return period - model.Now()%period + about(hold)
}

// about returns a random time with the given mean.
func about(mean time.Duration) time.Duration {
	return time.Duration(model.Random().ExpFloat64() * float64(mean))
}

const (
	// Enough for the sleepers of the largest machine to go round, and for its routes to settle.
	manyOps = 40_000
	// Enough for each of its CPUs to have a few turns at a lock that only spins.
	fewOps = 600
)

func subjects() []subject {
	all := []subject{
		{"tas", fewOps, saturated, spinning("tas+loop")},
		{"ttas", fewOps, saturated, spinning("ttas+loop")},
		{"ticket", fewOps, saturated, spinning("ticket")},
		{"mcs", fewOps, saturated, spinning("mcs")},
		{"tas.Lock, saturated", manyOps, saturated, locking[tas.Lock]},
		{"tas.Lock, busy", manyOps, busy, locking[tas.Lock]},
		{"tas.Lock, in bursts", manyOps / 4, inBursts, locking[tas.Lock]},
		{"lwlock.Lock, saturated", manyOps, saturated, locking[lwlock.Lock]},
		{"lwlock.Lock, busy", manyOps, busy, locking[lwlock.Lock]},
		{"lwlock.Lock, in bursts", manyOps / 4, inBursts, locking[lwlock.Lock]},
		{"lwlock.Lock, reads only", manyOps, saturated, reading[lwlock.Lock](0)},
		{"lwlock.Lock, 1 write in 1,000", manyOps, saturated, reading[lwlock.Lock](1000)},
		{"Sharded, reads only", manyOps, saturated, reading[lwlock.Sharded](0)},
		{"Sharded, 1 write in 1,000", manyOps, saturated, reading[lwlock.Sharded](1000)},
		{"Sharded, 1 write in 10,000", 4 * manyOps, saturated, reading[lwlock.Sharded](10_000)},
		{"Int64.Add", manyOps, saturated, adding},
		{"Counter", manyOps, saturated, counting},
		{"Float64.Add", fewOps, saturated, addingFloats},
		{"FloatCounter", manyOps, saturated, countingFloats},
		{"rcu, reads only", manyOps, saturated, acquiring(0)},
		{"rcu, 1 write in 10,000", 4 * manyOps, saturated, acquiring(10_000)},
		{"Striped", manyOps, saturated, striping},
		{"Bounded, saturated", manyOps, saturated, queueing},
		{"Bounded, busy", manyOps, busy, queueing},
	}
	for _, name := range knobs.Reservations {
		for _, locks := range []int{knobs.Defaults().WALLocks, 64} {
			all = append(all, subject{fmt.Sprintf("wal, %s, %d locks", name, locks), manyOps, saturated, appending(name, locks)})
		}
	}
	return all
}

// alone returns a zero T on cache lines of its own.
func alone[T any]() *T { return &new(atomics.Padded[T]).Value }

func under(l sync.Locker) func(int) {
	return func(int) {
		l.Lock()
		model.Spend(hold)
		l.Unlock()
	}
}

func spinning(name string) func() func(int) {
	return func() func(int) {
		l, err := tas.New(name)
		must(err)
		spin.Cost(raw.Loop) // which needs a watch that runs
		clock.WatchesStopped = true
		return under(l)
	}
}

func locking[L any, P interface {
	*L
	sync.Locker
}]() func(int) {
	return under(P(alone[L]()))
}

// reading writes once in so many operations, or never.
func reading[L any, P interface {
	*L
	sync.Locker
	RLocker() sync.Locker
}](writeEvery int) func() func(int) {
	return func() func(int) {
		l := P(alone[L]())
		write, read := under(l), under(l.RLocker())
		var ops int
		return func(cpu int) {
			ops++
			if writeEvery > 0 && ops%writeEvery == 0 {
				write(cpu)
			} else {
				read(cpu)
			}
		}
	}
}

func adding() func(int) {
	n := alone[atomics.Int64]()
	return func(int) { n.Add(1) }
}

func counting() func(int) {
	c := alone[atomics.Counter]()
	return func(int) { c.Add(1) }
}

func addingFloats() func(int) {
	x := alone[atomics.Float64]()
	return func(int) { x.Add(1) }
}

func countingFloats() func(int) {
	c := alone[atomics.FloatCounter]()
	return func(int) { c.Add(1) }
}

// acquiring replaces once in so many operations, or never.
func acquiring(replaceEvery int) func() func(int) {
	return func() func(int) {
		v := alone[rcu.Value[int]]()
		var ops int
		return func(int) {
			if ops++; replaceEvery > 0 && ops%replaceEvery == 0 {
				v.Replace(ops, func(int) {})
				return
			}
			ref := v.Acquire()
			model.Spend(hold)
			ref.Release()
		}
	}
}

func striping() func(int) {
	s := alone[tas.Striped[atomics.Int64]]()
	return func(int) { s.Update(func(n *atomics.Int64) { n.Add(1) }) }
}

// queueing has half of the CPUs at each end.
func queueing() func(int) {
	q := queue.NewBounded[int](1024)
	return func(cpu int) {
		if cpu%2 == 0 {
			must(q.Send(context.Background(), cpu))
		} else {
			_, err := q.Receive(context.Background())
			must(err)
		}
	}
}

func appending(reservation string, locks int) func() func(int) {
	return func() func(int) {
		r, _ := buffer.ParseReservation(reservation)
		c := buffer.Config{Reservation: r, Locks: locks, RingSize: buffer.DefaultRing, SegmentSize: buffer.DefaultSegment}
		b, payload := buffer.New(c, nowhere{}, c.SegmentSize, 0), make([]byte, 112)
		return func(int) {
			_, err := b.Append(payload)
			must(err)
		}
	}
}

// nowhere is a disk that takes no time.
type nowhere struct{}

func (nowhere) Write(uint64, []byte) error { return nil }
func (nowhere) Sync(uint64) error          { return nil }
func (nowhere) Crossing(_, _ uint64)       {}

func must(err error) {
	if err != nil {
		panic(err)
	}
}
