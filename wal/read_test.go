package wal

import (
	"bytes"
	"errors"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/spinwright/spinwright/internal/test/testkit"
)

func mustAppendRecord(t testing.TB, l *Log, payload []byte) Record {
	t.Helper()
	start, end, err := l.AppendRecord(payload)
	testkit.Must(t, err)
	return Record{Start: start, End: end, Payload: payload}
}

func wantRead(t *testing.T, l *Log, pos LSN, want Record, buf []byte) {
	t.Helper()
	got, err := l.Read(pos, buf)
	if err != nil || got.Start != want.Start || got.End != want.End || !bytes.Equal(got.Payload, want.Payload) {
		t.Fatalf("at %d: %d bytes from %d to %d, and %v; want %d from %d to %d", pos, len(got.Payload), got.Start, got.End, err, len(want.Payload), want.Start, want.End)
	}
	if fits := len(want.Payload) > 0 && len(want.Payload) <= cap(buf); fits && &got.Payload[0] != &buf[:1][0] {
		t.Fatalf("%d bytes are not in a buffer of %d", len(want.Payload), cap(buf))
	}
}

func wantReadError(t *testing.T, l *Log, pos LSN, want error) {
	t.Helper()
	if _, err := l.Read(pos, nil); !errors.Is(err, want) {
		t.Errorf("at %d: %v; want %v", pos, err, want)
	}
}

func TestReadFindsEveryRecord(t *testing.T) {
	for _, size := range []int{256, 4096, 1 << 20} {
		rng, d := rand.New(rand.NewPCG(1, uint64(size))), newDisk()
		l := mustOpenOn(t, d, Options{BufferSize: 1024, SegmentSize: size})
		view := mustOpenOn(t, d, readingIt)
		var records []Record
		for i := range 60 {
			r := mustAppendRecord(t, l, bytes.Repeat([]byte{byte(i)}, []int{0, 1, 100, 496, 497, 3000, 70_000}[rng.IntN(7)]))
			wantRead(t, l, r.Start, r, nil) // before any flush
			if records = append(records, r); rng.IntN(5) == 0 {
				mustSwitch(t, l)
			}
		}
		for i, r := range records {
			for _, reader := range []*Log{l, view} {
				wantRead(t, reader, r.Start, r, make([]byte, 0, rng.IntN(2)*len(r.Payload)))
				if i > 0 {
					wantRead(t, reader, records[i-1].End, r, make([]byte, 7))
				}
			}
		}
	}
}

func TestReadRefuses(t *testing.T) {
	bothWays(t, func(t *testing.T, d *disk, writer, reader *Log) {
		old := mustAppendRecord(t, writer, []byte("old"))
		mustSwitch(t, writer)
		kept := mustAppendRecord(t, writer, bytes.Repeat([]byte("k"), 100))
		mustSwitch(t, writer)
		for pos, want := range map[LSN]string{
			0: "multiple of 16", old.Start + 1: "multiple of 16", kept.Start + 16: "no record starts",
			kept.End: "past the end", writer.End(): "past the end", 1 << 40: "past the end", 1<<64 - 16: "past the end",
		} {
			_, err := reader.Read(pos, nil)
			testkit.ErrorHas(t, err, want)
		}
		wantRead(t, reader, old.Start, old, nil)
		testkit.Must(t, writer.Truncate(kept.Start))
		wantReadError(t, reader, old.Start, ErrTruncated)

		wantRead(t, reader, kept.Start, kept, nil)
		d.names[segmentName(kept.Start)].data[64+50] ^= 1
		wantReadError(t, reader, kept.Start, ErrCorrupt)
		testkit.Must(t, reader.Close())
		wantReadError(t, reader, kept.Start, ErrClosed)
	})
}

func TestReadNeverScans(t *testing.T) {
	d := newDisk()
	l := mustOpenOn(t, d, Options{})
	var last Record
	for range 5000 {
		last = mustAppendRecord(t, l, make([]byte, 100))
	}
	wantRead(t, l, last.Start, last, nil)
	before := d.calls
	wantRead(t, l, last.Start, last, nil)
	if d.calls != before+1 {
		t.Errorf("a read made %d calls", d.calls-before)
	}
	if wantReadError(t, l, last.Start+16, ErrCorrupt); d.calls > before+3 {
		t.Errorf("a refusal made %d calls", d.calls-before-1)
	}
}

func TestReadDoesNotAllocate(t *testing.T) {
	dir := t.TempDir()
	writer := mustOpen(t, dir, Options{SegmentSize: 1 << 16})
	records := []Record{mustAppendRecord(t, writer, make([]byte, 100)), mustAppendRecord(t, writer, make([]byte, 100_000))}
	testkit.Must(t, writer.Flush(writer.End()))
	for _, l := range []*Log{writer, mustOpen(t, dir, readingIt)} {
		for _, r := range records {
			buf := make([]byte, len(r.Payload))
			testkit.NoAllocs(t, func() { _, _ = l.Read(r.Start, buf) })
		}
	}
}

func TestReadBesideAWriterThatTruncates(t *testing.T) {
	dir := t.TempDir()
	writer := mustOpen(t, dir, Options{BufferSize: 1024, SegmentSize: 1024})
	readers := []*Log{writer, writer, mustOpen(t, dir, readingIt)}
	records := make([]Record, testkit.Scale(600))
	var appended, flushed atomic.Int32
	testkit.Parallel(t, 1+len(readers), func(id int) {
		for i := 0; id == len(readers) && i < len(records); i++ {
			records[i] = mustAppendRecord(t, writer, bytes.Repeat([]byte{byte(i)}, i*53%1500))
			if appended.Add(1); i%20 == 19 {
				testkit.Must(t, writer.Truncate(records[i-10].Start))
				flushed.Store(int32(i + 1))
			}
		}
		for rng := rand.New(rand.NewPCG(2, uint64(id))); int(appended.Load()) < len(records); runtime.Gosched() {
			known := int([]*atomic.Int32{&appended, &appended, &flushed}[id].Load())
			if known == 0 {
				continue
			}
			want := records[max(0, known-1-rng.IntN(20))]
			got, err := readers[id].Read(want.Start, nil)
			if !errors.Is(err, ErrTruncated) && (err != nil || !bytes.Equal(got.Payload, want.Payload)) {
				t.Errorf("reader %d, at %d: %v", id, want.Start, err)
				return
			}
		}
	})
}

// openIn returns this process's open files that are in a folder, or are the folder.
func openIn(t *testing.T, dir string) (paths string) {
	descriptors, _ := filepath.Glob("/proc/self/fd/*")
	if len(descriptors) == 0 {
		t.Skip("it needs /proc")
	}
	for _, fd := range descriptors {
		if path, _ := os.Readlink(fd); strings.HasPrefix(path, dir) {
			paths += path + "\n"
		}
	}
	return paths
}

func TestIdleReadersHoldNoDeletedSegment(t *testing.T) {
	dir := t.TempDir()
	writer := mustOpen(t, dir, tiny)
	view := mustOpen(t, dir, readingIt)
	r := mustAppendRecord(t, writer, []byte("a"))
	testkit.Must(t, writer.Flush(r.End))
	wantRead(t, writer, r.Start, r, nil)
	wantRead(t, view, r.Start, r, nil)
	for range writer.Follow(t.Context(), 0) {
		for range view.Follow(t.Context(), 0) {
			testkit.Must(t, writer.Truncate(mustSwitch(t, writer)))
			testkit.Eventually(t, "the segment is let go", func() bool { return !strings.Contains(openIn(t, dir), "deleted") })
			break
		}
		break
	}
	r = mustAppendRecord(t, writer, []byte("b"))
	wantRead(t, writer, r.Start, r, nil)
	wantRead(t, view, r.Start, r, nil)
	testkit.Must(t, errors.Join(writer.Close(), view.Close()))
	if open := openIn(t, dir); open != "" {
		t.Errorf("after Close: %s", open)
	}
}

func TestAFollowerThatHasPassedASwitchHoldsNoSegment(t *testing.T) {
	dir := t.TempDir()
	l := mustOpen(t, dir, tiny)
	commit(t, l, "a")
	mustSwitch(t, l)
	for range l.Follow(t.Context(), 0) {
		if open := openIn(t, dir); strings.Contains(open, segmentName(256)) {
			t.Errorf("at the last record: %s", open)
		}
		break
	}
}

// BenchmarkRead reports a Read of a cached record of 100 bytes, and a pread of as much, in alternating batches.
func BenchmarkRead(b *testing.B) {
	dir := b.TempDir()
	writer, err := Open(dir, Options{})
	testkit.Must(b, err)
	defer writer.Close()
	starts := make([]LSN, 1<<14)
	for i := range starts {
		starts[i] = mustAppendRecord(b, writer, make([]byte, 100)).Start
	}
	rand.Shuffle(len(starts), func(i, j int) { starts[i], starts[j] = starts[j], starts[i] })
	testkit.Must(b, writer.Flush(writer.End()))
	view, err := Open(dir, readingIt)
	testkit.Must(b, err)
	defer view.Close()
	base := starts[0] &^ (16<<20 - 1)
	f, err := os.Open(filepath.Join(dir, segmentName(base)))
	testkit.Must(b, err)
	defer f.Close()
	buf := make([]byte, 100)
	ways := []struct {
		unit string
		read func(LSN) error
	}{
		{"pread-ns", func(pos LSN) error { _, err := f.ReadAt(buf, int64(pos-base)); return err }},
		{"writer-ns", func(pos LSN) error { _, err := writer.Read(pos, buf); return err }},
		{"read-only-ns", func(pos LSN) error { _, err := view.Read(pos, buf); return err }},
	}
	took := make([]float64, len(ways))
	for b.Loop() {
		for i, way := range ways {
			before := b.Elapsed()
			for _, pos := range starts {
				if err := way.read(pos); err != nil {
					b.Fatal(err)
				}
			}
			took[i] += float64(b.Elapsed() - before)
		}
	}
	for i, way := range ways {
		b.ReportMetric(took[i]/float64(b.N*len(starts)), way.unit)
	}
}
