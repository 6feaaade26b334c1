package textbook

import (
	"sync/atomic"

	"github.com/spinwright/spinwright/delay"
	"github.com/spinwright/spinwright/internal/raw"
	"github.com/spinwright/spinwright/internal/wait/park"
)

// MCS is Mellor-Crummey and Scott's queue lock: each waiter polls a word of its
// own. The holder needs no node, since its successor is linked from the lock.
type MCS struct {
	tail atomic.Pointer[mcsNode] // nil if free, &self if held with no waiter
	self mcsNode
}

type mcsNode struct {
	next  atomic.Pointer[mcsNode]
	state atomic.Uint32
	owner *park.Waiter[*mcsNode]
	_     raw.Pad
}

const (
	mcsSpinning = iota
	mcsAsleep
	mcsGranted
)

var mcsWaiters park.Pool[*mcsNode]

// Lock acquires l.
func (l *MCS) Lock() {
	if !l.tail.CompareAndSwap(nil, &l.self) {
		l.wait()
	}
}

func (l *MCS) wait() {
	w := mcsWaiters.Get()
	if w.Data == nil {
		w.Data = &mcsNode{owner: w}
	}
	n := w.Data
	n.next.Store(nil)
	n.state.Store(mcsSpinning)
	if prev := l.tail.Swap(n); prev != nil {
		prev.next.Store(n)
		if !spinUntil(&n.state, mcsGranted) && n.state.CompareAndSwap(mcsSpinning, mcsAsleep) {
			for n.state.Load() != mcsGranted {
				w.Block(nil)
			}
		}
	}
	// Move our place in the queue to l.self, which frees the node.
	l.self.next.Store(nil)
	if !l.tail.CompareAndSwap(n, &l.self) {
		l.self.next.Store(n.successor())
	}
	mcsWaiters.Put(w)
}

// successor waits for the waiter that has swapped itself in behind n to link itself.
func (n *mcsNode) successor() *mcsNode {
	for b := (delay.Backoff{}); ; b.Wait() {
		if next := n.next.Load(); next != nil {
			return next
		}
	}
}

// Unlock releases l.
func (l *MCS) Unlock() {
	if l.tail.CompareAndSwap(&l.self, nil) {
		return
	}
	if l.tail.Load() == nil {
		panic(Unlocked)
	}
	if next := l.self.successor(); next.state.Swap(mcsGranted) == mcsAsleep {
		next.owner.Wake()
	}
}
