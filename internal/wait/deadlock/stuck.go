package deadlock

import (
	"slices"
	"time"
)

// A Scene is a program at one moment.
type Scene struct {
	Dump      string // of all its goroutines, the one that looked first
	Truncated bool   // the dump is
	// These were so both before the dump and after it.
	Holds, Wants []Access
	Calls        uint64 // of locks, since the program began

	// The rest is known only of a program that probe has rewritten.
	HasMoved bool          // it has used a lock or a channel, or started a goroutine
	Rested   time.Duration // since it last did, or was not quiet
	Longest  time.Duration // that any timer has been set for
	Timers   []uint64      // goroutines whose time.AfterFunc is still to come
	Failed   []uint64      // the goroutines of tests that have failed
	Over     bool          // the tests are
}

// IsQuiet reports whether no goroutine is active, but for the one that looked.
func (s *Scene) IsQuiet() bool {
	all := ParseDump(s.Dump)
	return len(all) > 0 && !slices.ContainsFunc(all[1:], (*Goroutine).isActive)
}

// IsStill reports whether nothing has moved for some time, in which every timer has run out.
func (s *Scene) IsStill(least time.Duration) bool {
	const lateness = 200 * time.Millisecond // of a timer, on a busy machine
	return s.Rested >= least && s.Rested-lateness >= s.Longest
}

// A Judge says which goroutines of a scene can never go on. It has three grounds:
//
//  1. The garbage collector has proved it. That misses whatever a global variable or a timer can reach.
//  2. It waits for a lock that is held for good: by a goroutine that has ended, or can never go on itself.
//  3. Nothing at all moves.
//
// Any goroutine may unlock, so the second is no proof. The caller gives it time to be refuted.
type Judge struct {
	// HandedOver, unless it is nil, reports whether such a hold has been ended by another goroutine before.
	HandedOver func(hold Access) bool
	// Still says that no goroutine is active, and that none has been for longer than any timer lasts.
	Still bool
}

// A trial is the judging of one scene.
type trial struct {
	Judge
	*Scene
	all      []*Goroutine
	byID     map[uint64]*Goroutine
	children map[uint64][]*Goroutine
	wants    map[uint64]Access   // by goroutine
	holders  map[uint64][]Access // by lock
	writers  map[uint64][]uint64 // that want each lock
	stuck    map[uint64]bool
}

// Findings returns what is stuck.
func (j Judge) Findings(s *Scene) []Finding { return j.try(s).findings() }

func (j Judge) try(s *Scene) *trial {
	t := &trial{
		Judge: j, Scene: s, all: ParseDump(s.Dump), byID: map[uint64]*Goroutine{}, children: map[uint64][]*Goroutine{},
		wants: map[uint64]Access{}, holders: map[uint64][]Access{}, writers: map[uint64][]uint64{}, stuck: map[uint64]bool{},
	}
	if len(t.all) > 0 { // the one that looked is not judged, but it has not ended
		t.byID[t.all[0].ID], t.all = t.all[0], t.all[1:]
	}
	for _, w := range s.Wants {
		if t.wants[w.Goroutine] = w; !w.Shared {
			t.writers[w.Lock] = append(t.writers[w.Lock], w.Goroutine)
		}
	}
	for _, h := range s.Holds {
		t.holders[h.Lock] = append(t.holders[h.Lock], h)
	}
	var doubted []uint64
	for _, g := range t.all {
		t.byID[g.ID], t.children[g.Parent] = g, append(t.children[g.Parent], g)
		if w, wants := t.wants[g.ID]; g.Leaked || j.Still && g.waits() != Busy {
			t.stuck[g.ID] = true
		} else if wants && !w.Cancellable && g.waits() != Busy {
			t.stuck[g.ID], doubted = true, append(doubted, g.ID)
		}
	}
	// Every waiter begins as stuck, so that those in a cycle bear each other out.
	for before := -1; len(doubted) != before; {
		before = len(doubted)
		doubted = slices.DeleteFunc(doubted, func(id uint64) bool {
			t.stuck[id] = t.isBarred(t.wants[id])
			return !t.stuck[id]
		})
	}
	return t
}

// isBarred reports whether a hold that lasts for good keeps a waiter out. A reader's does so if a writer waits too.
func (t *trial) isBarred(w Access) bool {
	needsAll := !w.Shared || slices.ContainsFunc(t.writers[w.Lock], func(id uint64) bool { return t.stuck[id] })
	return slices.ContainsFunc(t.holders[w.Lock], func(h Access) bool { return (needsAll || !h.Shared) && t.isForGood(h) })
}

func (t *trial) hasEnded(id uint64) bool { return t.byID[id] == nil && !t.Truncated }

// isForGood reports whether a hold will never be released.
func (t *trial) isForGood(h Access) bool {
	if !t.stuck[h.Goroutine] && !t.hasEnded(h.Goroutine) || slices.Contains(t.Timers, h.Goroutine) {
		return false
	}
	hasHelper := slices.ContainsFunc(t.children[h.Goroutine], func(child *Goroutine) bool {
		return !t.stuck[child.ID] && startedUnder(h, child)
	})
	return !hasHelper && (t.HandedOver == nil || !t.HandedOver(h))
}

// startedUnder reports whether the holder went on from taking the lock to starting a goroutine, which may be meant to release it.
func startedUnder(h Access, child *Goroutine) bool {
	return slices.ContainsFunc(h.Stack, func(f Frame) bool {
		return f.Function == child.Started.Function && SourceLine(f.Line) <= SourceLine(child.Started.Line)
	})
}

// CallsApart is what probe adds to the line numbers of the calls on one line, to tell them apart. No file is so long.
const CallsApart = 1_000_000

// SourceLine takes that off again.
func SourceLine(line int) int { return line % CallsApart }
