package lwlock

import (
	"time"

	"github.com/spinwright/spinwright/internal/wait/park"
	"github.com/spinwright/spinwright/internal/wait/spin"
)

// A line is the readers and writers that sleep, in order, and those that have been woken
// and have not run yet. It only keeps the books of the protocol in queue.go, under the queues' mutex.
type line struct {
	sleepers queue
	turn     park.Turn // of those that compete, or else of the first sleeper

	// One writer competes, or some readers do, or nobody does.
	writerCompetes   bool
	readersCompeting int

	// What a release has taken for woken sleepers. Any reader may have any of the shares.
	claimGranted  bool
	sharesGranted int
}

func (n *line) anyCompetes() bool { return n.writerCompetes || n.readersCompeting > 0 }

// waiting reports whether anyone in the line has not been given the lock.
func (n *line) waiting() bool { return n.sleepers.Len() > 0 || n.anyCompetes() }

func (n *line) nextIs(writer bool) bool {
	first := n.sleepers.Front()
	return first != nil && first.Data.writer == writer
}

// beginTurn follows any progress of the line.
func (n *line) beginTurn() {
	// Readers take turns in groups. A change of group stops every CPU, for about 10 µs.
	const shortestForReaders = 250 * time.Microsecond
	switch first := n.sleepers.Front(); {
	case first == nil:
	case first.Data.writer:
		n.turn.Begin(first.Data.since, n.sleepers.Len(), park.MinTurn)
	default:
		n.turn.Begin(first.Data.since, 1+n.sleepers.Len()/spin.CPUs(), shortestForReaders)
	}
}

// wakeNext chooses the first sleeper to compete if it is a writer, or else the
// leading readers, until so many compete. It reports whether it chose any.
func (n *line) wakeNext(woken *queue, readers int) (chose bool) {
	if !n.anyCompetes() && n.nextIs(true) {
		n.writerCompetes = true
		choose(&n.sleepers, woken, 1, competing)
		return true
	}
	for !n.writerCompetes && n.readersCompeting < readers && n.nextIs(false) {
		n.readersCompeting++
		choose(&n.sleepers, woken, 1, competing)
		chose = true
	}
	return chose
}

// grant gives the lock to those that compete. It returns what to add to the state word, and their number.
func (n *line) grant() (change uint32, arrivals int) {
	if n.writerCompetes {
		n.writerCompetes, n.claimGranted = false, true
		return claimed, 1
	}
	readers := n.readersCompeting
	n.readersCompeting = 0
	n.sharesGranted += readers
	return uint32(readers), readers
}

// arrive takes a woken sleeper off the books, and reports whether it has been granted the lock.
func (n *line) arrive(writer bool) (granted bool) {
	switch {
	case writer && n.claimGranted:
		n.claimGranted = false
		return true
	case writer:
		n.writerCompetes = false
	case n.sharesGranted > 0:
		n.sharesGranted--
		return true
	default:
		n.readersCompeting--
	}
	return false
}
