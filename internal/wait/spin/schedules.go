// Package spin says when to spin, and for how long. Every spin schedule in the
// library is here, once, with its reason.
//
// Schedules are in time and not in delays, since one PAUSE costs 10 cycles on one
// CPU and 140 on another. Most add up to 15 µs, about what sleeping and waking cost.
package spin

import "time"

// A Schedule is the gaps between polls.
type Schedule []time.Duration

const ns, µs = time.Nanosecond, time.Microsecond

var (
	// Mutex is for tas.Lock and the lock words of shm. The first poll comes at once,
	// since most holds are short. After that the gaps are long: every poll takes the
	// lock's cache line from the holder, and a busy holder is fastest running many
	// critical sections in a row from its own cache.
	Mutex = Schedule{20 * ns, 2 * µs, 4 * µs, 8 * µs}

	// Patient is Mutex for lwlock's readers and writers, which have just polled.
	Patient = Schedule{2 * µs, 4 * µs, 8 * µs}

	// Eager is for lwlock's claimant and its watchers. They hold others up while they
	// wait, so their polls start at about one transfer of a cache line.
	Eager = Schedule{32 * ns, 64 * ns, 128 * ns, 256 * ns, 512 * ns, 1 * µs, 2 * µs}

	// Drain is Eager for shm's writer. It goes on for longer, because sleeping is a system call there.
	Drain = Schedule{32 * ns, 64 * ns, 128 * ns, 256 * ns, 512 * ns, 1024 * ns, 2048 * ns, 4096 * ns, 8192 * ns}

	// Queue is for an end of shm's queue. Each poll takes a line from the other end,
	// so the first gap lets that move several messages.
	Queue = Schedule{1 * µs, 2 * µs, 4 * µs, 8 * µs}

	// Backoff is the spinning part of delay.Backoff. It starts at about one transfer of a cache line.
	Backoff = Schedule{64 * ns, 128 * ns, 256 * ns, 512 * ns, 1024 * ns, 2048 * ns, 4096 * ns, 8192 * ns}
)

// Poll pauses for each gap and then calls try, until that succeeds.
func (s Schedule) Poll(try func() bool) bool {
	for _, gap := range s {
		Pause(gap)
		if try() {
			return true
		}
	}
	return false
}

// How an lwlock reader that was turned away tells a lock that churns, and keeps off it.
const (
	ChurnLooks   = 8       // at the state word,
	ChurnGap     = 64 * ns // each one transfer of its line after the last
	ChurnChanges = 2       // among them; one hold that ends makes only one
	StandAside   = 64 * µs // about as long as a sleep would have kept the reader out
)

// QueueLead is how far an end of shm's queue lets the other get ahead, so that the
// two do not pass a position's cache line back and forth for every message.
const QueueLead = 1 * µs

// The textbook locks poll without gaps, for a time.
const (
	// Textbook is a little more than sleeping and waking cost.
	Textbook = 20 * µs
	// InLine is for ticket and MCS waiters. It is shorter, because the lock may be
	// waiting for one that needs this CPU.
	InLine = 5 * µs
)

// PostgreSQL's spinlock is the exception: it counts polls, and these are its numbers.
// The budget rises fast where spinning pays, and falls slowly where it does not.
const (
	PostgresStart = 100
	PostgresMin   = 10
	PostgresMax   = 1000
	PostgresUp    = 100
	PostgresDown  = 1
)
