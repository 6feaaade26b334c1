// Package loops has probe's measured loops as whole functions of assembly.
//
// A loop in Go must call each instruction that the compiler lacks, with its arguments
// on the stack. That costs as much as the instruction, C does not pay it, and the code
// moves with every change to the program. These loops are the ones that probe emit-c
// prints, and each exists at every alignment that package harness asks for.
//
// They are not in arch, because what is there is public for good.
package loops

import (
	"time"

	"github.com/spinwright/spinwright/internal/raw"
	"github.com/spinwright/spinwright/internal/wait/spin"
)

// MaxWork is the longest hold and think time that a loop may be given. It cannot be preempted.
const MaxWork = 5 * time.Microsecond

// State is one worker's registers between calls.
type State struct {
	Ops         int // still to do; at least 1 at a call
	Hold, Think int // steps of work, as the harness counts them
	// Limit is the number of failed polls after which one acquisition gives up,
	// and the call returns with Waiting set. The next call takes up that wait.
	Limit   int
	Waiting bool

	Repeat int // delays between two polls, at least 1, if the lock is Repeated

	// These only grow.
	Polls   uint64 // that failed
	Waits   uint64 // acquisitions whose first TAS failed, if FirstTAS is set
	Balance uint64 // what exchanges took out, less what they put in

	Sink uint64 // the result of the work
}

// A Guarded is a lock word and its data, on one line as in a C struct.
type Guarded struct {
	Word  uint32
	_     uint32
	Count uint64
}

// A Lock is the loop that takes a Guarded, counts, holds, releases and thinks.
type Lock struct {
	raw.Pair
	// FirstTAS makes the first try an exchange whatever the acquire, as PostgreSQL's is.
	FirstTAS bool
	// Repeated runs the delay State.Repeat times between polls. It goes with TTAS, and with no
	// delay it is a plain loop of that many turns. It does not go with Loop, WFE or FirstTAS.
	Repeated bool
}

// Limit returns the most that State.Limit may be, for a wait to end within about 10 µs.
func (l Lock) Limit() int {
	if l.Delay == raw.WFE {
		return spin.Polls(l.Delay) // one sleep, which is exempt
	}
	// Most polls that fail hit in the waiter's own cache. This allows for one
	// in five to fetch the line from far away.
	const averagePoll = 40 * time.Nanosecond
	return max(2, int(10*time.Microsecond/(spin.Cost(l.Delay)+averagePoll)))
}

// A Word is a loop that applies one instruction to a 64-bit word, and thinks.
// Each architecture has its own.
type Word int
