//go:build race || lockdebug

package lwlock

import "github.com/spinwright/spinwright/internal/wait/latch"

// A holdCount counts a Sharded's readers in one place, which shows a surplus RUnlock at once.
// That is the sharing that the shards are there to avoid, so only builds for testing have it.
type holdCount struct{ n count }

func (h *holdCount) enter() { h.n.add(1) }

func (h *holdCount) leave() {
	if int32(h.n.add(minusOne)) < 0 {
		h.n.add(1)
		panic(latch.SurplusRUnlock)
	}
}
