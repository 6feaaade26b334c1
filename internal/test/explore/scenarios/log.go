//go:build explore

package main

import (
	"bytes"
	"context"
	"errors"

	"github.com/spinwright/spinwright/internal/test/explore"
	"github.com/spinwright/spinwright/internal/tune/knobs"
	"github.com/spinwright/spinwright/internal/wal/buffer"
	"github.com/spinwright/spinwright/internal/wal/record"
)

func logScenarios() (scenarios []scenario) {
	for _, name := range knobs.Reservations {
		r, _ := buffer.ParseReservation(name)
		scenarios = append(scenarios,
			scenario{"log/" + name + "/two", 30, func() { groupCommit(r, 2) }},
			scenario{"log/" + name + "/three", 20, func() { groupCommit(r, 3) }},
			scenario{"log/" + name + "/switch", 10, func() { switchAndClose(r) }})
	}
	return append(scenarios, scenario{"log/follow", 20, follow}, scenario{"log/deputy", 20, deputy})
}

// The ring is so small that appenders wait for room, wrap round, and meet the turnstile.
const (
	ringSize    = 64
	segmentSize = 256
	logStart    = segmentSize
)

// A log is a buffer on a disk that checks what it is given.
type log struct {
	*buffer.Buffer
	stream   []byte // from logStart
	synced   uint64
	writes   explore.Data      // they come one at a time, in order
	syncs    explore.Data      // likewise
	appended map[uint64][]byte // payloads, by their record's end
}

func newLog(r buffer.Reservation) *log {
	c := buffer.Config{Reservation: r, Locks: explore.OneOf(3, 1), RingSize: ringSize, SegmentSize: segmentSize}
	if r == buffer.Header || r == buffer.Table {
		c.Links32 = explore.OneOf(false, true)
	}
	l := &log{synced: logStart, appended: map[uint64][]byte{}}
	l.Buffer = buffer.New(c, (*disk)(l), logStart, 0)
	return l
}

func (l *log) end() uint64 { return logStart + uint64(len(l.stream)) }

type disk log

func (d *disk) Write(pos uint64, data []byte) error {
	d.writes.Set(0)
	end := (*log)(d).end()
	explore.Assert(pos == end || pos > end && pos%segmentSize == 0, "a write follows the last, or starts a segment")
	written := make([]byte, len(data))
	explore.Copy(written, data)
	d.stream = append(append(d.stream, make([]byte, pos-end)...), written...)
	return nil
}

func (d *disk) Sync(upTo uint64) error {
	d.syncs.Set(0)
	explore.Assert(upTo >= d.synced, "the synced mark only rises")
	(*log)(d).records(upTo)
	d.synced = upTo
	return nil
}

func (*disk) Crossing(_, _ uint64) {}

// records checks that the disk has whole, linked records up to a position. It returns them by their end.
func (l *log) records(upTo uint64) map[uint64][]byte {
	found := map[uint64][]byte{}
	pos, prev := uint64(logStart), uint64(0)
	for pos < upTo {
		explore.Assert(pos+record.HeaderSize <= l.end(), "what is synced has been written")
		h := (*record.Header)(l.stream[pos-logStart:])
		explore.Assert(h.Prev() == prev, "a record links to the one before")
		if h.Length() == record.SwitchMark {
			pos += segmentSize - pos%segmentSize
			continue
		}
		end := pos + record.Size(h.Length())
		explore.Assert(end <= l.end(), "a record that is synced is whole")
		found[end] = l.stream[pos-logStart+record.HeaderSize:][:h.Length()]
		explore.Assert(h.Matches(record.Sum(0, found[end])), "a record has its checksum")
		pos, prev = end, pos
	}
	explore.Assert(pos == upTo, "a sync ends where a record does")
	return found
}

// commit appends a record and flushes it. It may meet a closed log.
func (l *log) commit(payload []byte) {
	end, err := l.Append(payload)
	if errors.Is(err, buffer.ErrClosed) {
		return
	}
	must(err)
	explore.Assert(l.appended[end] == nil, "records have places of their own")
	l.appended[end] = payload
	must(l.Flush(end))
	explore.Assert(l.synced >= end, "a record is synced when Flush returns")
}

// startAppenders starts threads with records of half the ring, all of it, or more.
func (l *log) startAppenders(n int) {
	sizes := []int{16, ringSize - record.HeaderSize, ringSize + 8}
	for i := range n {
		sizes = sizes[explore.Choose(len(sizes)):] // threads start in any order
		payload := bytes.Repeat([]byte{'a' + byte(i)}, sizes[0])
		explore.Go(func() { l.commit(payload) })
	}
}

func (l *log) checkAppended() {
	explore.Join()
	found := l.records(l.synced)
	for end, payload := range l.appended {
		explore.Assert(bytes.Equal(found[end], payload), "every record that was accepted is on the disk")
	}
	explore.Assert(len(found) == len(l.appended), "no record that was refused is on the disk")
}

func groupCommit(r buffer.Reservation, appenders int) {
	explore.Set().CPUs = explore.OneOf(1, 2)
	l := newLog(r)
	l.startAppenders(appenders)
	l.checkAppended()
	explore.Assert(len(l.appended) == appenders && l.synced == l.End(), "all is synced at the end")
}

func switchAndClose(r buffer.Reservation) {
	l := newLog(r)
	l.startAppenders(2)
	maybeSettle()
	get(l.Switch())
	l.commit([]byte("after the switch"))
	must(l.Close())
	l.checkAppended()
}

// follow has a follower wait for each sync, until the log is closed.
func follow() {
	l := newLog(buffer.Spinlock)
	followed := uint64(logStart)
	explore.Go(func() {
		for {
			flushed, err := l.AwaitFlush(context.Background(), followed)
			if errors.Is(err, buffer.ErrClosed) {
				return
			}
			explore.Assert(err == nil && followed < flushed && flushed <= l.synced, "a follower is told only of what is synced")
			followed = flushed
		}
	})
	l.startAppenders(1)
	if explore.OneOf(false, true) {
		explore.Settle()
		explore.Assert(followed == l.synced, "a sync wakes the follower")
	}
	must(l.Close())
	l.checkAppended()
	explore.Assert(followed == l.synced, "a follower has all that was flushed before it is told of Close")
}

// deputy has two flush with contexts, of which one may end.
func deputy() {
	l := newLog(buffer.Spinlock)
	patient, cancel := cancellable()
	for _, ctx := range []context.Context{patient, explore.OneOf(func() context.Context { return patient }, doomed)()} {
		explore.Go(func() {
			end := get(l.Append([]byte("x")))
			err := l.FlushContext(ctx, end)
			explore.Assert(err == nil && l.synced >= end || err != nil && ctx.Err() != nil, "a record is synced, or its caller has given up")
		})
	}
	explore.Join()
	cancel()
}
