// Package holdtime records how long locks are held, under the build tag lockprofile.
// Without the tag its calls do nothing.
//
//  1. Every hold is timed. An exclusive one has its start in the lock (timer.go). A lock has no
//     room for its shared ones, so those are in a table, by lock and goroutine (shared.go).
//  2. When a hold ends, it is sampled with a chance in proportion to its length (timer.go).
//  3. A sample takes the stack, and counts for all the holds that it stands for (stacks.go).
//
// None of it is seen by the race detector, to which its own locks would order unrelated goroutines.
// So whatever touches a shared field is marked go:norace, and uses no map and no append, which are watched regardless.
package holdtime

import "time"

// Period is how much hold time one sample stands for. A longer hold is always sampled.
// A stack takes about 1 µs, so sampling makes holds 1% longer.
const Period = 100 * time.Microsecond

// CopiesVariable may name a folder in which each process keeps a file of its records up to date (copy.go).
// It is for probe, whose subjects call no holds.Write, and may end by a signal.
const CopiesVariable = "SPINWRIGHT_PROBE_HOLDS"

// A Named has the estimates for one stack, with its functions' names.
type Named struct {
	Holds, Nanoseconds float64
	Mode               string // "exclusive" or "shared"
	Stack              []Frame
}

// A Frame is one call in a stack.
type Frame struct {
	Function, File string
	Line           int
}
