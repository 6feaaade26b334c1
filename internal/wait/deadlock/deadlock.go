// Package deadlock has the reasoning about deadlocks, and no state. Package lockdebug uses it inside
// a program, and probe uses it on what such a program has written.
//
//	deadlock.go  reports, and the events of a log
//	order.go     the order in which locks are taken, and its cycles
//	dump.go      the runtime's list of goroutines
//	stuck.go     which of those can never go on
//	groups.go    which of those belong in one report
//	text.go      the words, which are here since a program under the tag prints its own reports
package deadlock

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// A Certainty says how sure a report is.
type Certainty string

// The certainties.
const (
	Stuck Certainty = "stuck" // it happened
	Cycle Certainty = "cycle" // the same locks were taken in orders that could meet
	Class Certainty = "class" // the same fields or variables were, in different objects
)

// A Report is one deadlock, or one hold that is never released.
type Report struct {
	Certainty Certainty
	Parts     []Part
	Proved    bool `json:"-"` // by the garbage collector, of each goroutine that waits
}

// A Part is what one goroutine does in a deadlock.
type Part struct {
	Goroutine uint64
	Alike     int // other goroutines that do the same
	Holds     []Access
	Waits     Wait
	Wanted    Access // where it waits; only a lock that is watched has more than a stack
	Started   Frame  // the go statement, if that is known
}

// A Wait is what a goroutine waits for.
type Wait string

// The waits.
const (
	Ended     Wait = "" // nothing, since the goroutine is gone
	Lock      Wait = "lock"
	Unwatched Wait = "unwatched lock"
	Once      Wait = "once"
	Cond      Wait = "cond"
	WaitGroup Wait = "wait group"
	Send      Wait = "send"
	Receive   Wait = "receive"
	Select    Wait = "select"
	Busy      Wait = "busy" // it runs, sleeps or waits for the system, and so needs no other goroutine
)

func (w Wait) isChannel() bool { return w == Send || w == Receive || w == Select }

// An Access is one call that takes a lock.
type Access struct {
	Goroutine   uint64  `json:",omitempty"`
	Lock        uint64  `json:",omitempty"` // a serial number, since addresses are used again
	Address     uintptr `json:",omitempty"`
	Shared      bool    `json:",omitempty"`
	Cancellable bool    `json:",omitempty"`
	Stack       []Frame // the innermost first

	// Only one who has the source can fill in these.
	Name    string `json:"-"` // of the lock
	Wrapped int    `json:"-"` // frames of the stack that belong to a wrapper, or to another module
}

// A Frame is one call in a stack.
type Frame struct {
	Function, File string
	Line           int
}

// At returns the user's own frame.
func (a Access) At() Frame {
	if a.Wrapped < len(a.Stack) {
		return a.Stack[a.Wrapped]
	}
	return Frame{}
}

// plumbing matches the functions of the runtime, of packages sync and testing, and of our locks.
var plumbing = regexp.MustCompile(`^(?:runtime|sync|testing|testing/synctest|internal/\w+)\.|/spinwright/(?:tas|lwlock|watch|internal/raw|internal/wait/[a-z]+)\.`)

// plumbingFiles matches that of a test's main function, and those of the closures through which our fast paths inline, which are named for their callers.
var plumbingFiles = regexp.MustCompile(`_testmain\.go$|/lwlock/(?:lock|rwmutex|sharded)\.go$`)

// Trim returns the frames that a user cares for.
func Trim(stack []Frame) []Frame {
	return slices.DeleteFunc(slices.Clone(stack), func(f Frame) bool {
		return plumbing.MatchString(f.Function) && !strings.HasSuffix(f.File, "_test.go") || plumbingFiles.MatchString(f.File)
	})
}

// Accesses returns all that the report has, to be changed in place.
func (r Report) Accesses() (all []*Access) {
	for i := range r.Parts {
		p := &r.Parts[i]
		for j := range p.Holds {
			all = append(all, &p.Holds[j])
		}
		if p.Waits != Ended {
			all = append(all, &p.Wanted)
		}
	}
	return all
}

// Key is the same for reports of one fault, however sure they are, and whoever else has queued behind it.
// A fault is its holds, each with what its owner went on to wait for. Without holds, it is the first wait.
func (r Report) Key() string {
	var causes []string
	for _, p := range r.causes() {
		for _, h := range p.Holds {
			cause := fmt.Sprint(h.Name, h.At(), p.Waits, p.Wanted.Name)
			if p.Wanted.Name == "" {
				cause += fmt.Sprint(p.Wanted.At())
			}
			causes = append(causes, cause)
		}
	}
	if len(causes) == 0 {
		return fmt.Sprint(r.Parts[0].Waits, r.Parts[0].Wanted.At())
	}
	slices.Sort(causes) // a cycle is the same wherever it was closed
	return strings.Join(slices.Compact(causes), "\n")
}

// causes leaves out what only queues: each goroutine that waits for a lock and holds up nobody, until no more go.
func (r Report) causes() []Part {
	parts := slices.Clone(r.Parts)
	for before := -1; len(parts) != before; {
		before = len(parts)
		awaited := map[uint64]bool{}
		for _, p := range parts {
			awaited[p.Wanted.Lock] = awaited[p.Wanted.Lock] || p.Waits == Lock
		}
		for i, p := range parts {
			parts[i].Holds = slices.DeleteFunc(slices.Clone(p.Holds), func(h Access) bool { return p.Waits == Lock && !awaited[h.Lock] })
		}
		parts = slices.DeleteFunc(parts, func(p Part) bool { return len(p.Holds) == 0 })
	}
	return parts
}

// An Event is one line of the log that a program writes for probe. It has one field.
// Each is written as it happens, so none is lost with the process.
type Event struct {
	// Site is a call that takes a lock, when it is first seen. The sites of a log are numbered from 0.
	Site *Access `json:",omitempty"`
	// Nesting has the sites of a goroutine's holds, the oldest first, and then that of the lock that it wants.
	Nesting []int `json:",omitempty"`
	// Report counts unless one of its holds is handed over.
	Report *Report `json:",omitempty"`
	// HandedOver is the site of a hold that another goroutine has ended.
	HandedOver *int `json:",omitempty"`
}
