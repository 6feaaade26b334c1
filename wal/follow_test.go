package wal

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/spinwright/spinwright/internal/test/testkit"
)

// A follower is a goroutine that follows a log.
type follower struct {
	mu       sync.Mutex
	payloads []string
	err      error
}

func startFollower(ctx context.Context, l *Log, from LSN) *follower {
	f := new(follower)
	go func() {
		for r, err := range l.Follow(ctx, from) {
			f.mu.Lock()
			if f.err = err; err == nil {
				f.payloads = append(f.payloads, string(r.Payload))
			}
			f.mu.Unlock()
		}
	}()
	return f
}

// settle lets a bubble come to rest, after a poll.
func (*follower) settle() {
	time.Sleep(longestPoll)
	synctest.Wait()
}

// want checks all that the follower has been given.
func (f *follower) want(t *testing.T, err error, payloads ...string) {
	t.Helper()
	f.settle()
	f.mu.Lock()
	defer f.mu.Unlock()
	if !errors.Is(f.err, err) || !slices.Equal(f.payloads, payloads) {
		t.Fatalf("the follower has %q and %v; want %q and %v", f.payloads, f.err, payloads, err)
	}
}

// bothWays runs a test in a bubble, first with a reader that is the writer and then with one that is read-only.
func bothWays(t *testing.T, test func(t *testing.T, d *disk, writer, reader *Log)) {
	for _, readOnly := range []bool{false, true} {
		t.Run(fmt.Sprint("ReadOnly=", readOnly), func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				d := newDisk()
				writer := mustOpenOn(t, d, tiny)
				reader := writer
				if readOnly {
					reader = mustOpenOn(t, d, readingIt)
				}
				test(t, d, writer, reader)
			})
		})
	}
}

func TestFollowYieldsWhatIsFlushed(t *testing.T) {
	bothWays(t, func(t *testing.T, _ *disk, writer, reader *Log) {
		first := commit(t, writer, "a")
		ctx, cancel := context.WithCancel(t.Context())
		all, later := startFollower(ctx, reader, 0), startFollower(t.Context(), reader, first)
		all.want(t, nil, "a")

		end := mustAppend(t, writer, []byte("b"))
		readAll(t, writer, 0) // now it is in the file, but not synced
		all.want(t, nil, "a")
		testkit.Must(t, writer.Flush(end))
		all.want(t, nil, "a", "b")
		mustSwitch(t, writer)
		all.want(t, nil, "a", "b")
		cancel()
		all.want(t, context.Canceled, "a", "b")

		commit(t, writer, "c")
		later.want(t, nil, "b", "c")
		testkit.Must(t, reader.Close())
		later.want(t, ErrClosed, "b", "c")
	})
}

func TestFollowerSleepsUntilTheLogEnds(t *testing.T) {
	for _, want := range []error{ErrClosed, errInjected} {
		synctest.Test(t, func(t *testing.T) {
			d := newDisk()
			l := mustOpenOn(t, d, tiny)
			f := startFollower(t.Context(), l, 0)
			commit(t, l, "a")
			f.want(t, nil, "a")
			calls := d.calls
			time.Sleep(time.Hour)
			if d.calls != calls {
				t.Errorf("an idle follower made %d calls", d.calls-calls)
			}
			mustAppend(t, l, []byte("b"))
			if errors.Is(want, ErrClosed) {
				testkit.Must(t, l.Close())
				f.want(t, want, "a", "b")
				return
			}
			d.failAt = d.calls + 2 // the sync
			_ = l.Flush(l.End())
			f.want(t, want, "a")
		})
	}
}

func TestFollowerFallsBehindATruncation(t *testing.T) {
	bothWays(t, func(t *testing.T, _ *disk, writer, reader *Log) {
		for range 4 {
			commit(t, writer, "x")
			mustSwitch(t, writer)
		}
		var got int
		var last error
		for _, last = range reader.Follow(t.Context(), 0) {
			got++
			testkit.Must(t, writer.Truncate(writer.End()))
		}
		if got != 2 || !errors.Is(last, ErrTruncated) {
			t.Errorf("after %d turns: %v", got, last)
		}
	})
}

// Whoever has read every record has missed nothing, though its position is in a segment that is gone.
func TestResumeAfterSwitchAndTruncate(t *testing.T) {
	bothWays(t, func(t *testing.T, d *disk, writer, reader *Log) {
		earlier, end := commit(t, writer, "a"), commit(t, writer, "b")
		live := startFollower(t.Context(), reader, end)
		live.want(t, nil)
		testkit.Must(t, writer.Truncate(mustSwitch(t, writer)))
		commit(t, writer, "c")
		live.want(t, nil, "c")
		for _, l := range []*Log{reader, mustOpenOn(t, diskWith(d.contents()), tiny)} {
			if got := readAll(t, l, end); len(got) != 1 || string(got[0].Payload) != "c" {
				t.Errorf("from the last record's end: %+v", got)
			}
			if err := firstError(l, earlier); !errors.Is(err, ErrTruncated) {
				t.Errorf("from the end of the one before: %v", err)
			}
		}
	})
}

// On real files, a writer truncates all that its followers have read, while others open the log to read it.
func TestReadersBesideALiveWriter(t *testing.T) {
	dir := t.TempDir()
	writer := mustOpen(t, dir, Options{BufferSize: 1024, SegmentSize: 1024})
	readers := []*Log{writer, mustOpen(t, dir, readingIt)}
	payload := func(i int) []byte { return bytes.Repeat([]byte{byte(i)}, i*53%1500) }
	records := testkit.Scale(400)
	var mu sync.Mutex
	var followed [2]LSN
	written, done := context.WithCancel(t.Context())

	follow := func(id int) {
		var i int
		for r, err := range readers[id].Follow(t.Context(), 0) {
			if err != nil || !bytes.Equal(r.Payload, payload(i)) || r.End > writer.Flushed() && id == 0 {
				t.Errorf("follower %d, record %d: %v", id, i, err)
				return
			}
			mu.Lock()
			followed[id] = r.End
			mu.Unlock()
			if i++; i == records {
				return
			}
		}
	}
	write := func() {
		defer done()
		for i := range records {
			testkit.Must(t, writer.Flush(mustAppend(t, writer, payload(i))))
			if i%7 == 0 {
				mustSwitch(t, writer)
			}
			mu.Lock()
			both := slices.Min(followed[:])
			mu.Unlock()
			testkit.Must(t, writer.Truncate(both))
		}
	}
	inspect := func() {
		for written.Err() == nil {
			l, err := Open(dir, readingIt)
			if err == nil {
				err = errors.Join(firstError(l, 0), l.Close())
			}
			if err != nil && !errors.Is(err, ErrTruncated) {
				t.Errorf("opening and reading: %v", err)
				return
			}
		}
	}
	jobs := []func(){func() { follow(0) }, func() { follow(1) }, write, inspect}
	testkit.Parallel(t, len(jobs), func(id int) { jobs[id]() })
}
