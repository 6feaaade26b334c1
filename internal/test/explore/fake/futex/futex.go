// Package futex is the kernel's futex under the explorer. Both calls are full fences.
package futex

import (
	"slices"
	"time"
	"unsafe"

	"github.com/spinwright/spinwright/internal/test/explore"
	"github.com/spinwright/spinwright/internal/test/explore/fake/atomic"
)

// All wakes every sleeper.
const All = 1<<31 - 1

type sleeper struct {
	word   *uint32
	thread *explore.Thread
	woken  bool
}

var sleepers explore.PerRun[[]*sleeper]

func enter(word *atomic.Uint32) *uint32 {
	explore.Step()
	explore.Fence(explore.SeqCst)
	return explore.Resolve((*uint32)(unsafe.Pointer(word)))
}

// Wait sleeps while *word is old, for at most timeout.
func Wait(word *atomic.Uint32, old uint32, timeout time.Duration) {
	s := &sleeper{word: enter(word), thread: explore.Self()}
	if *s.word != old {
		return
	}
	all := sleepers.Get()
	*all = append(*all, s)
	explore.Block(func() bool { return s.woken }, timeout)
	*all = slices.DeleteFunc(*all, func(other *sleeper) bool { return other == s })
	explore.Fence(explore.SeqCst)
}

// Wake wakes at most n of those who sleep on word, the longest sleeper first.
func Wake(word *atomic.Uint32, n int) {
	addr := enter(word)
	for _, s := range *sleepers.Get() {
		if n > 0 && s.word == addr && !s.woken && s.thread.Alive() {
			s.woken = true
			n--
		}
	}
}
