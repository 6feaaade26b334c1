package holds_test

import (
	"testing"

	"github.com/spinwright/spinwright/lwlock"
	"github.com/spinwright/spinwright/tas"
)

// Run this with and without the tag, to see what it costs.
func BenchmarkHold(b *testing.B) {
	b.Run("Mutex", func(b *testing.B) {
		for mu := new(tas.Mutex); b.Loop(); mu.Unlock() {
			mu.Lock()
		}
	})
	b.Run("RWMutex/exclusive", func(b *testing.B) {
		for mu := new(lwlock.RWMutex); b.Loop(); mu.Unlock() {
			mu.Lock()
		}
	})
	b.Run("RWMutex/shared", func(b *testing.B) {
		for mu := new(lwlock.RWMutex); b.Loop(); mu.RUnlock() {
			mu.RLock()
		}
	})
	b.Run("Sharded/shared", func(b *testing.B) {
		for mu := new(lwlock.Sharded); b.Loop(); mu.RUnlock() {
			mu.RLock()
		}
	})
}
