// Package seqcount is the counter of a sequence lock: odd while a writer is at
// work, and different after every write.
//
// The data that it guards must itself be accessed atomically. A reader is
// misled only if it stalls for an exact multiple of 2³¹ writes.
package seqcount

import (
	"sync/atomic"

	"github.com/spinwright/spinwright/delay"
	"github.com/spinwright/spinwright/internal/raw"
)

// Count is a sequence counter. The zero value is ready.
type Count struct{ n uint32 }

// Begin waits until no writer is at work, and returns a token for Valid.
func (c *Count) Begin() uint32 {
	if n := atomic.LoadUint32(&c.n); n&1 == 0 {
		return n
	}
	return c.wait()
}

func (c *Count) wait() uint32 {
	for b := (delay.Backoff{}); ; b.Wait() {
		if n := atomic.LoadUint32(&c.n); n&1 == 0 {
			return n
		}
	}
}

// Valid reports whether nothing has been written since Begin.
func (c *Count) Valid(token uint32) bool { return atomic.LoadUint32(&c.n) == token }

// Lock excludes other writers, and makes readers wait.
func (c *Count) Lock() {
	for b := (delay.Backoff{}); ; b.Wait() {
		if n := atomic.LoadUint32(&c.n); n&1 == 0 && atomic.CompareAndSwapUint32(&c.n, n, n+1) {
			return
		}
	}
}

// Open is Lock for a writer that has excluded the others already, and whose
// stores to the data are release stores.
func (c *Count) Open() { raw.StoreRelease32(&c.n, atomic.LoadUint32(&c.n)+1) }

// Unlock publishes the write. It is sequentially consistent, so that the
// operations built on it are.
func (c *Count) Unlock() { atomic.AddUint32(&c.n, 1) }
