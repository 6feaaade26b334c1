package shm

import "fmt"

// Who has each end of a queue. A close or a death is a break, after which the end can be opened again.
// The other end learns of each break once, even if it does not look until then:
//
//   - A sender compares the receiver's count of breaks with the one that it last saw.
//   - A receiver must learn of it between the right two messages. So a new sender announces the break with a
//     frame, before its first message. Until then the receiver reads it off the sender's word, once the ring is empty.
//     The word told keeps it from hearing of one break in both ways.

// The two sides of a queue.
type side uint8

const (
	sending side = iota
	receiving
)

func (s side) other() side { return 1 - s }

// An endWord is a side's state, and the breaks before that. An end is opened under the directory's lock.
type endWord uint32

const (
	stateMask = 1<<16 - 1 // one of these, or the slot of the Region that has it open

	endUnopened = 0
	endClosed   = 1<<16 - 2
	endDied     = 1<<16 - 1
)

// A history is the high half of an endWord: a count of breaks, which wraps round, and how the last came about.
type history uint16

const (
	lastDied = 1
	oneBreak = 2
)

func (h history) count() uint32 { return uint32(h / oneBreak) }

func (w endWord) state() uint32   { return uint32(w & stateMask) }
func (w endWord) isOver() bool    { return w.state() >= endClosed }
func (w endWord) isOpen() bool    { return w.state() != endUnopened && !w.isOver() }
func (w endWord) before() history { return history(w >> 16) }

// history includes the break that the state itself may be.
func (w endWord) history() history {
	switch w.state() {
	case endClosed:
		return w.before()&^lastDied + oneBreak
	case endDied:
		return (w.before() | lastDied) + oneBreak
	}
	return w.before()
}

func (q *sharedQueue) end(s side) endWord { return endWord(q.ends[s].Load()) }

func (q *sharedQueue) setEnd(s side, h history, state uint32) { q.ends[s].Store(uint32(h)<<16 | state) }

// shut ends a side that the slot has open, and tells both sides.
func (q *sharedQueue) shut(s side, slot, endState uint32) {
	if w := q.end(s); w.state() == slot {
		q.setEnd(s, w.before(), endState) // only the slot's owner, or its one reaper, gets here
		q.wakeBoth()
	}
}

// isUntold reports whether the receiver has yet to hear of the break before this word of the sender's.
func (q *sharedQueue) isUntold(sender endWord) bool {
	told := q.told.Load()
	return told != sender.before().count() && told != sender.history().count()
}

// isUnannounced is isUntold where no frame in the ring will tell it either.
func (q *sharedQueue) isUnannounced(sender endWord) bool {
	return q.announced.Load() != sender.before().count() && q.isUntold(sender)
}

// open gives a side to a slot. Those who have died have been reaped.
func (q *sharedQueue) open(s side, slot uint32) error {
	w := q.end(s)
	if w.isOpen() {
		return fmt.Errorf("%w: it already has a %s", ErrInUse, [...]string{"Sender", "Receiver"}[s])
	}
	h := w.history()
	if s == sending && w.isOver() && w.before()&lastDied != 0 && q.isUnannounced(w) {
		h |= lastDied // two breaks with no message between them count as one, and a death must not pass for a close
	}
	if other := q.end(s.other()); w.isOver() && other.isOver() {
		// Nobody is left who knew of either end. A break now matters only after the messages that are left.
		isEmpty := q.pos[sending].Load() == q.pos[receiving].Load()
		if isEmpty {
			q.told.Store(q.end(sending).history().count())
		}
		if isEmpty || s == sending {
			q.setEnd(s.other(), other.history(), endUnopened)
		}
	}
	q.setEnd(s, h, slot)
	return nil
}
