// Package spin says when to spin, and for how long. Every spin schedule in the
// library is here, once, with its reason.
//
// Schedules are in time and not in delays, since one PAUSE costs 10 cycles on one
// CPU and 140 on another. Most add up to 10 or 15 µs, about what sleeping and waking cost.
package spin

import "time"

// A Schedule is the gaps between polls.
type Schedule []time.Duration

const ns, µs = time.Nanosecond, time.Microsecond

var (
	// Reservation is for the spinlock round a log's end. The first poll comes at once,
	// since most holds are short. After that the gaps are long: every poll takes the
	// lock's cache line from the holder, and a busy holder is fastest running many
	// critical sections in a row from its own cache.
	Reservation = Schedule{firstGap, 2 * µs, 4 * µs, 8 * µs}

	// leaveAlone is a Pacer's stand-off. With distant CPUs, gaps of 2 µs were 10% to 15%
	// slower, since each return costs both CPUs several transfers. Gaps of 16 µs gained little more.
	leaveAlone = Schedule{8 * µs, 8 * µs}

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

// How a Spinner polls.
const (
	finestGap    = 50 * ns // about one transfer of a cache line
	gapsPerWait  = 16      // a long wait polls less often, and so ends at most a sixteenth late
	holdLimit    = 10 * µs // about what sleeping and waking cost
	pollsWithWFE = 4       // each of which may sleep for 100 µs
	// A change of hands takes the waker's work outside the lock, a switch, and the new holder's hold.
	handOverLimit = 3 * holdLimit
)

// How a crowd polls.
const (
	smallMachine = 4 // CPUs, which cannot make one
	// Most waits are over by then, and joining moves a line twice.
	pollsBeforeCrowd = 3
	// About one short hold with its hand-over, so that each comes back when those before it may have been served.
	gapPerSpinner = 250 * ns
)

// A Spinner's account.
const (
	// So a goroutine may wait for a third of its time. At a half, two CPUs would do no more than one.
	debtPerWait = 3
	// The failed first try is over before the clock is read.
	unseenWait = 30 * ns
	// A few transfers between sockets.
	mostTransfers = 1 * µs
	// Reading the clock takes under a twentieth of a longer one.
	shortWait = 500 * ns
	// With none timed, a saturated lock goes unnoticed and is five times slower. With all
	// timed, one that has 100 ns of work between its holds is 15% slower on nearby CPUs.
	shortWaitsPerTiming = 8

	// This much lets one wait of a few microseconds pass.
	debtLimit = 12 * µs
	// Standing off and sleeping are not work, and pay nothing off. After a stand-off the
	// goroutine stands off again unless it works for a while without waiting.
	debtAfterStandOff = debtLimit + 500*ns
	debtAfterSleep    = debtLimit / 2
	// Enough to outlast a rival that has no debt, and pays some off as they compete.
	creditAfterStandOffs = 4 * debtLimit

	// With the kernel's slack a nap takes about 80 µs, as long as a sleep and a wake-up
	// would. But the holder does not have to end it, which costs that 5 µs or more.
	napLength = 20 * µs
	// Where the OS has no naps. A return disturbs the holder for about a twentieth of this.
	spunStandOff      = 32 * µs
	standOffsPerSleep = 12 // about a millisecond
)

// How a Pacer polls.
const (
	firstGap = 20 * ns // a short hold, or the rest of a transfer
	// A waiter that meets a held lock again so soon spends a good part of its time on the lock's line.
	busyWindow = 2 * µs
)

// An end's Patience.
const (
	// A tactic that keeps failing costs this much a chance on average, a twentieth of a sleep.
	wastePerChance = 20 * ns

	// A look at the other end costs both about three transfers. With distant CPUs, half as many units were 20% slower.
	enoughLead = 256
	// But both ends need room to move in.
	ringsPerLead = 4
	// About what an item takes, so that one step is mostly enough.
	leadPerUnit = 8 * ns
	// The second shows whether the other end is still moving, or has sent all that it had.
	leadSteps = 2
	// An end that is slower than this has time to spare for the transfers.
	slowestStream = 250 * ns

	// Less than a lock's limit, since the other end is less likely to be running than a holder is.
	queuePollLimit = 4 * µs
	// Go runs some goroutines of the global queue out of turn, so one yield may come straight back.
	yieldsPerWait = 2
	// Far more than the other end needs to fill or drain a ring, and far less than a time slice.
	slowYield = 500 * µs
)

// How a reader tells that a lock's cache line is saturated.
const (
	// SaturatedLock is the ratio for lwlock.Lock. On Zen 3 a survey found 2.7 to 3.8 where
	// another CPU made readers slower, and elsewhere at most 2.
	SaturatedLock = 2.25
	// SaturatedSharded is lower, because Sharded's operations are a third longer, and so
	// take the line less often. At 1.75 its readers stood off where they could have overlapped.
	SaturatedSharded = 2.0

	surveyLoads = 256     // about half a microsecond's worth, which spans several transfers
	surveyEvery = 20 * µs // a survey takes 1 to 2 µs
	// About half a millisecond. Once back, a reader slows the others until the next write.
	standOffsPerReader = 6
)

// How long the leader of a log's group commit waits for the flushers of the last sync.
const (
	// GatherShare makes it half of that sync's time. Waiting pays up to the whole, since one who
	// misses a sync waits for another; but it is lost for all if nobody comes.
	GatherShare = 2
	// GatherLimit is enough to wake and run a thousand of them, and bounds the CPU that it takes on a slow disk.
	GatherLimit = 1000 * µs
	// GatherSkips is how many syncs pass between tries where they keep failing. Even
	// if each try loses 10 ms to a goroutine that computes, that is 10 µs a sync.
	GatherSkips = 1023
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
