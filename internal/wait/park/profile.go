package park

import (
	"runtime"
	"time"
)

// Charge makes the mutex profile blame the caller, which is ending a hold that may
// have lasted so long, for the wait of the sleepers from w on. The caller does the locking.
//
// The runtime charges a sleep to whoever ends it. Left alone, a slow holder would be
// charged for the one sleeper that it wakes, and each quick holder after it for the next.
// So while the profile is on, a slow holder wakes them all, and they go back to sleep.
func (w *Waiter[T]) Charge(hold time.Duration) {
	const (
		// A shorter hold is in the noise of waking one sleeper.
		slow = 50 * time.Microsecond
		// A wake-up costs the caller about 200 ns, so this bounds its cost to a tenth of the hold.
		holdPerSleeper = 2 * time.Microsecond
	)
	if hold < slow || runtime.SetMutexProfileFraction(-1) == 0 {
		return
	}
	for left := hold; w != nil && left > 0; left -= holdPerSleeper {
		w.Wake()
		w = w.next
	}
}
