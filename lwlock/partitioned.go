package lwlock

import (
	"fmt"
	"math/bits"
	"unsafe"

	"github.com/spinwright/spinwright/internal/raw"
)

// Partitioned is a set of locks, each on cache lines of its own, that guard the
// parts of one structure. Make one with [NewPartitioned].
type Partitioned struct {
	parts []partition
}

type partition struct {
	_ [raw.LinePad - unsafe.Sizeof(Lock{})]byte
	Lock
}

// maxPartitions take 2 GiB, or more where cache lines are longer. A count beyond that is a mistake.
const maxPartitions = 1 << 24

// NewPartitioned returns n unlocked locks. It panics unless n is from 1 to 2²⁴.
func NewPartitioned(n int) *Partitioned {
	if n < 1 || n > maxPartitions {
		panic(fmt.Sprintf("lwlock: NewPartitioned needs at least one partition and at most %d, and got %d", maxPartitions, n))
	}
	return &Partitioned{make([]partition, n+1)[:n]} // the spare pads the last
}

// For returns lock number hash % n.
func (p *Partitioned) For(hash uint64) *Lock {
	n := uint64(len(p.parts))
	if bits.OnesCount64(n) == 1 {
		return &p.parts[hash&(n-1)].Lock
	}
	return &p.parts[hash%n].Lock
}

// LockAll acquires every lock exclusively, in the order of their numbers. A
// goroutine that holds several at once must take them in that order too.
func (p *Partitioned) LockAll() {
	for i := range p.parts {
		p.parts[i].Lock.Lock()
	}
}

// UnlockAll releases every lock, in reverse, so that another LockAll wakes to find all of them free.
func (p *Partitioned) UnlockAll() {
	for i := len(p.parts) - 1; i >= 0; i-- {
		p.parts[i].Unlock()
	}
}
