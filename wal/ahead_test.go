package wal

import (
	"errors"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/spinwright/spinwright/internal/test/testkit"
)

func TestSegmentsAreReadyBeforeTheyAreNeeded(t *testing.T) {
	const size = 4096
	d := newDisk()
	l := mustOpenOn(t, d, Options{SegmentSize: size})
	commit(t, l, strings.Repeat("x", size/2))
	if files := d.contents(); len(files[segmentName(size)]) != 64+size || len(files["wal.next"]) != 64+size {
		t.Errorf("the segment has %d bytes, and the next %d", len(files[segmentName(size)]), len(files["wal.next"]))
	}
	var calls []string
	d.before = func(call string) error { calls = append(calls, call); return nil }
	end := commit(t, l, strings.Repeat("y", size/2))
	if slices.Contains(calls, "allocate") || !slices.Contains(calls, "rename wal.next") {
		t.Errorf("crossing into the next segment: %q", calls)
	}

	if killed := mustOpenOn(t, diskWith(d.contents()), tiny); killed.Discarded() != 0 || killed.End() != end {
		t.Errorf("after a kill, %d bytes are discarded and the log ends at %d", killed.Discarded(), killed.End())
	}
	testkit.Must(t, l.Close())
	if files := d.contents(); len(files) != 3 || len(files[segmentName(2*size)]) != 64+int(end-2*size) {
		t.Errorf("Close left %d files, and %d bytes in the last", len(files), len(files[segmentName(2*size)]))
	}
}

func TestLookingAheadMayFail(t *testing.T) {
	for _, failing := range []string{"allocate", "write zeros", "create wal.next", "rename wal.next"} {
		d := newDisk()
		var failures int
		d.before = func(call string) error {
			if call != failing {
				return nil
			}
			failures++
			return errInjected
		}
		l := mustOpenOn(t, d, tiny)
		for range 40 {
			commit(t, l, "a")
		}
		testkit.Must(t, l.Close())
		if got := readAll(t, mustOpenOn(t, d, tiny), 0); len(got) != 40 || failures == 0 {
			t.Errorf("%q failed %d times, and there are %d records", failing, failures, len(got))
		}
	}
}

// The OS reports a failure once, and it may be to a sync that nobody asked for.
func TestFailedBackgroundSyncIsFinal(t *testing.T) {
	d := newDisk()
	l := mustOpenOn(t, d, Options{})
	var failed bool
	d.before = func(call string) error {
		if call != "sync segment" || failed {
			return nil
		}
		failed = true
		return errInjected
	}
	before := l.Flushed()
	_, _ = l.Append(make([]byte, 5<<20))
	if !failed {
		t.Fatal("nothing was synced in the background")
	}
	if err := l.Flush(l.End()); !errors.Is(err, errInjected) || l.Flushed() != before {
		t.Errorf("Flush: %v", err)
	}
}

func TestWritingGoesOnDuringASync(t *testing.T) {
	d := newDisk()
	l := mustOpenOn(t, d, Options{BufferSize: 256, SegmentSize: 1 << 16})
	var held atomic.Bool
	syncing, written := make(chan struct{}), make(chan struct{})
	d.before = func(call string) error {
		if call == "sync segment" && !held.Swap(true) {
			close(syncing)
			<-written
		}
		return nil
	}
	testkit.Parallel(t, 2, func(id int) {
		if id == 0 {
			commit(t, l, "a")
			return
		}
		<-syncing
		mustAppend(t, l, make([]byte, 10*256))
		close(written)
	})
	if l.Flushed() == l.End() {
		t.Error("what was written during the sync counts as flushed")
	}
}
