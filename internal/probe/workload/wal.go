package workload

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"sync"

	"github.com/spinwright/spinwright/internal/probe/harness"
	"github.com/spinwright/spinwright/internal/probe/runner"
	"github.com/spinwright/spinwright/internal/tune/knobs"
	"github.com/spinwright/spinwright/internal/wal/buffer"
	"github.com/spinwright/spinwright/internal/wal/record"
)

// A checkingSink stands in for the disk, so that the question is about insertion
// alone. The records have one size, so it knows what each link must be.
type checkingSink struct {
	size, next uint64
	broken     bool
}

const firstLSN = buffer.DefaultSegment

func (s *checkingSink) Write(pos uint64, data []byte) error {
	// The first and last header of each write: all of them would cost as much as writing them.
	end := pos + uint64(len(data))
	for _, at := range []uint64{pos + s.size - 1, end - 1} {
		if at -= (at - firstLSN) % s.size; at >= pos && at < end && at != firstLSN {
			s.broken = s.broken || (*record.Header)(data[at-pos:]).Prev() != at-s.size
		}
	}
	s.next += uint64(len(data))
	return nil
}

func (*checkingSink) Sync(uint64) error    { return nil }
func (*checkingSink) Crossing(_, _ uint64) {}

//go:noinline
func walVariant(name string, way buffer.Reservation, locks int) runner.Variant {
	return runner.Variant{Name: name, Reference: way == buffer.NoLink, New: func(c harness.Setup) (harness.Trial, error) {
		payload := make([]byte, c.Param())
		sink := &checkingSink{size: record.Size(uint32(len(payload)))}
		log := buffer.New(buffer.Config{Reservation: way, Locks: locks, RingSize: buffer.DefaultRing, SegmentSize: buffer.DefaultSegment}, sink, firstLSN, 0)
		return harness.Trial{
			Loop: func(w *harness.Worker) {
				for i := 0; w.More(i); i++ {
					_, _ = log.Append(payload) // a failure is final, and Check sees it
					w.Think()
				}
			},
			Check: func(ops uint64) error {
				if err := log.Flush(log.End()); err != nil {
					return err
				}
				if sink.broken && way != buffer.NoLink {
					return errors.New("a record has a wrong link")
				}
				return noneLost(sink.next/sink.size, ops)
			},
		}, nil
	}}
}

// mutexLog is the baseline: the same records through a sync.Mutex and a bufio.Writer. Each
// computes its checksum outside the lock, and so has no link.
//
//go:noinline
func mutexLog(c harness.Setup) (harness.Trial, error) {
	log := &struct {
		sync.Mutex
		out     *bufio.Writer
		records uint64
	}{out: bufio.NewWriterSize(io.Discard, buffer.DefaultRing)}
	payload := make([]byte, c.Param())
	return harness.Trial{
		Loop: func(w *harness.Worker) {
			header := &new(padded[record.Header]).v
			for i := 0; w.More(i); i++ {
				header.Fill(0, uint32(len(payload)), record.Sum(0, payload))
				log.Lock()
				_, _ = log.out.Write(header[:]) // a bufio.Writer keeps its error
				_, _ = log.out.Write(payload)
				log.records++
				log.Unlock()
				w.Think()
			}
		},
		Check: func(ops uint64) error { return errors.Join(log.out.Flush(), noneLost(log.records, ops)) },
	}, nil
}

func walWorkers(cpus int) runner.Axis[int] {
	return runner.Axis[int]{{1, max(2, cpus), max(64, 2*cpus)}, {4096}, below(cpus, 8)}
}

var walSizes = runner.Axis[string]{{"size=16", "size=1024"}, {"size=16384"}, {"size=128"}}

func walQuestion() *runner.Question {
	d := knobs.Defaults()
	q := &runner.Question{
		Name: "wal", About: "appending to a log in memory: reservation:insertion locks",
		Control: fmt.Sprintf("%s:%d", d.WALReserve, d.WALLocks),
		Then:    tuneLogQuestion(),
		Modes:   goroutinesOnly, OtherModes: threadsOnRequest,
		Workers: walWorkers, Extras: walSizes,
	}
	for _, name := range knobs.Reservations {
		way, _ := buffer.ParseReservation(name) // a test of the buffer knows that it has them all
		for _, locks := range []int{1, 8, 64, 128} {
			q.Variants = append(q.Variants, walVariant(fmt.Sprintf("%s:%d", name, locks), way, locks))
		}
	}
	q.Variants = append(q.Variants, walVariant("no-link", buffer.NoLink, 64), runner.Variant{Name: "mutex-bufio", Reference: true, New: mutexLog})
	return q
}
