package main

import (
	"math/bits"
	"sync"
	"sync/atomic"

	"github.com/spinwright/spinwright/atomics"
	"github.com/spinwright/spinwright/internal/probe/harness"
	"github.com/spinwright/spinwright/internal/probe/workload"
	"github.com/spinwright/spinwright/lwlock"
)

// partitions is as many as PostgreSQL's lock table has.
const partitions = 16

// A parted is a table of rows, each on lines of its own, and their locks.
type parted[L any] struct {
	locks L
	rows  [partitions]atomics.Padded[struct{ a, b uint64 }]
}

// nextHash is a step of a linear congruential generator, another for each worker, whose good bits it turns to the low end.
func nextHash(hash uint64, w *harness.Worker) uint64 {
	const multiplier, turn = 6364136223846793005, 32
	return bits.RotateLeft64(bits.RotateLeft64(hash, turn)*multiplier+uint64(2*w.ID()+1), turn)
}

func partitionedLoop(w *harness.Worker, t *workload.Table[parted[*lwlock.Partitioned]], every, countdown int) (writes, torn uint64) {
	var hash uint64
	for i := 0; w.More(i); i++ {
		hash = nextHash(hash, w)
		mu, row := t.Mu.locks.For(hash), &t.Mu.rows[hash%partitions].Value
		if countdown--; countdown == 0 {
			mu.Lock()
			row.a++
			w.Hold()
			row.b++
			mu.Unlock()
			writes, countdown = writes+1, every
		} else {
			mu.RLock()
			torn |= row.a ^ row.b
			w.Hold()
			mu.RUnlock()
		}
		w.Think()
	}
	atomic.AddUint64(&t.A, writes)
	return writes, torn
}

func arrayLoop(w *harness.Worker, t *workload.Table[parted[[partitions]sync.RWMutex]], every, countdown int) (writes, torn uint64) {
	var hash uint64
	for i := 0; w.More(i); i++ {
		hash = nextHash(hash, w)
		mu, row := &t.Mu.locks[hash%partitions], &t.Mu.rows[hash%partitions].Value
		if countdown--; countdown == 0 {
			mu.Lock()
			row.a++
			w.Hold()
			row.b++
			mu.Unlock()
			writes, countdown = writes+1, every
		} else {
			mu.RLock()
			torn |= row.a ^ row.b
			w.Hold()
			mu.RUnlock()
		}
		w.Think()
	}
	atomic.AddUint64(&t.A, writes)
	return writes, torn
}

func paddedArrayLoop(w *harness.Worker, t *workload.Table[parted[[partitions]atomics.Padded[sync.RWMutex]]], every, countdown int) (writes, torn uint64) {
	var hash uint64
	for i := 0; w.More(i); i++ {
		hash = nextHash(hash, w)
		mu, row := &t.Mu.locks[hash%partitions].Value, &t.Mu.rows[hash%partitions].Value
		if countdown--; countdown == 0 {
			mu.Lock()
			row.a++
			w.Hold()
			row.b++
			mu.Unlock()
			writes, countdown = writes+1, every
		} else {
			mu.RLock()
			torn |= row.a ^ row.b
			w.Hold()
			mu.RUnlock()
		}
		w.Think()
	}
	atomic.AddUint64(&t.A, writes)
	return writes, torn
}

func readMostlyRaces() []race {
	sizes, replacing := []int{1, 2, 64}, []string{"write-every=never", "write-every=10000", "write-every=100"}
	return []race{
		question("rcu", "rcu.Value against a count of references under sync.RWMutex", harness.Goroutine, sizes, someWork,
			builtin("snapshot", "rcu"), builtin("snapshot", "refcount"), builtin("snapshot", "atomic.Pointer")).with(replacing...),
		question("seq", "tas.Seq against sync.RWMutex and atomic.Pointer", harness.Goroutine, sizes, someWork,
			builtin("snapshot", "tas.Seq"), builtin("snapshot", "sync.RWMutex"), builtin("snapshot", "atomic.Pointer")).with(replacing...),
		question("partitioned", "lwlock.Partitioned against arrays of sync.RWMutex", harness.Goroutine, sizes, someWork,
			workload.ReadWrite("Partitioned", func(p *parted[*lwlock.Partitioned]) { p.locks = lwlock.NewPartitioned(partitions) }, partitionedLoop),
			workload.ReadWrite("array", nil, arrayLoop), workload.ReadWrite("padded-array", nil, paddedArrayLoop),
		).with("write-every=never", "write-every=10", "write-every=1"),
	}
}
