package wal

import (
	"cmp"
	"errors"
	"fmt"
	"math/bits"
	"strings"

	"github.com/spinwright/spinwright/internal/tune/knobs"
	"github.com/spinwright/spinwright/internal/wal/buffer"
	"github.com/spinwright/spinwright/internal/wal/store"
)

// Options configure a log. Each zero value is a good default.
type Options struct {
	// BufferSize is the memory for records on their way to disk: 1 MiB by default.
	// SegmentSize is the size of each file: 16 MiB by default, and ignored for a log
	// that exists. Both are from 256 bytes to 1 GiB, and are rounded up to a power of two.
	// An open log takes the space of up to two whole segments before it needs it.
	BufferSize, SegmentSize int

	// InsertionLocks is how many appenders can copy at once, from 1 to 256.
	// Reservation is how they share out the log:
	//
	//   - "spinlock": a lock round the last position;
	//   - "header": a fetch-add, with each link left in the next record's header;
	//   - "table": a fetch-add, with links handed over through a hash table;
	//   - "cas128": a 128-bit compare-and-swap.
	//
	// All write the same files. Both default to the wal.locks and wal.reserve
	// settings, and "probe run wal" measures which are best.
	InsertionLocks int
	Reservation    string

	// Repair opens a corrupt log by cutting it at the damage, which loses every
	// record from there on. What it cuts off, and any segment of another log, is kept
	// in files with ".damaged" in their names. Its positions are never given out again,
	// and reading from one returns [ErrRewound]. If it is interrupted, run it again.
	Repair bool

	// ReadOnly opens a log that exists for [Log.Read], [Log.Records] and [Log.Follow]. It
	// changes nothing, takes no lock, and sees what a live writer adds. Append, Flush, Switch and
	// Truncate return [ErrReadOnly].
	ReadOnly bool
}

func (o Options) config() (c buffer.Config, err error) {
	if o.ReadOnly && o.Repair {
		return c, errors.New("wal: Repair changes the log, and cannot go with ReadOnly")
	}
	settings := knobs.Get()
	c.Locks = cmp.Or(o.InsertionLocks, settings.WALLocks)
	if c.Locks < 1 || c.Locks > knobs.MaxWALLocks {
		return c, fmt.Errorf("wal: InsertionLocks is %d; want 1 to %d", c.Locks, knobs.MaxWALLocks)
	}
	var known bool
	c.Reservation, known = buffer.ParseReservation(cmp.Or(o.Reservation, settings.WALReserve))
	if !known {
		return c, fmt.Errorf("wal: Reservation is %q; want one of %s", o.Reservation, strings.Join(knobs.Reservations, ", "))
	}
	if c.RingSize, err = size("BufferSize", o.BufferSize, buffer.DefaultRing); err != nil {
		return c, err
	}
	segment, err := size("SegmentSize", o.SegmentSize, buffer.DefaultSegment)
	c.SegmentSize = uint64(segment)
	return c, err
}

func size(name string, n, standard int) (int, error) {
	n = cmp.Or(n, standard)
	if n < store.MinSegment || n > store.MaxSegment {
		return 0, fmt.Errorf("wal: %s is %d; want 256 bytes to 1 GiB", name, n)
	}
	return 1 << bits.Len(uint(n-1)), nil
}
