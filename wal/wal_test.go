package wal

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/spinwright/spinwright/internal/test/testkit"
	"github.com/spinwright/spinwright/internal/tune/knobs"
)

func mustOpen(t *testing.T, dir string, o Options) *Log {
	t.Helper()
	l, err := Open(dir, o)
	testkit.Must(t, err)
	t.Cleanup(func() { l.Close() })
	return l
}

func mustAppend(t *testing.T, l *Log, payload []byte) LSN {
	t.Helper()
	end, err := l.Append(payload)
	testkit.Must(t, err)
	return end
}

func commit(t *testing.T, l *Log, payload string) LSN {
	t.Helper()
	end := mustAppend(t, l, []byte(payload))
	testkit.Must(t, l.Flush(end))
	return end
}

func mustSwitch(t *testing.T, l *Log) LSN {
	t.Helper()
	next, err := l.Switch()
	testkit.Must(t, err)
	return next
}

func firstError(l *Log, from LSN) (err error) {
	for _, err = range l.Records(from) {
	}
	return err
}

func TestEverythingAtOnce(t *testing.T) {
	for _, way := range knobs.Reservations {
		t.Run(way, func(t *testing.T) {
			d := newDisk()
			d.concurrent = true
			l, err := openOn(d, Options{BufferSize: 1024, SegmentSize: 4096, Reservation: way, InsertionLocks: 3})
			testkit.Must(t, err)
			var appending atomic.Int32
			appending.Store(6)
			testkit.Parallel(t, 9, func(id int) {
				for i := 0; id >= 3 && i < testkit.Scale(1000); i++ {
					mustAppend(t, l, bytes.Repeat([]byte{byte(id)}, i*id%1500))
				}
				if id >= 3 {
					appending.Add(-1)
				}
				for ; appending.Load() > 0; time.Sleep(100 * time.Microsecond) {
					var err error
					switch id {
					case 0:
						_, err = l.Switch()
					case 1:
						err = l.Truncate(l.Flushed())
					case 2:
						err = firstError(l, 0)
					}
					if err != nil && !errors.Is(err, ErrTruncated) {
						t.Error(err)
					}
				}
			})
			readAll(t, l, 0)
			testkit.Must(t, l.Close())
		})
	}
}

func TestLifeCycle(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "new", "log")
	l := mustOpen(t, dir, Options{SegmentSize: 1000})
	_, err := Open(dir, Options{})
	testkit.ErrorHas(t, err, "open already")
	empty := l.End()
	if next, err := l.Switch(); next != empty || err != nil || len(readAll(t, l, 0)) != 0 {
		t.Fatalf("switching an empty log: %d, %v", next, err)
	}
	first := mustAppend(t, l, []byte("a first record, of some length"))
	next, err := l.Switch()
	testkit.Must(t, err)
	mustAppend(t, l, nil)
	if got := readAll(t, l, first); next != empty+1024 || len(got) != 1 || got[0].Start != next || got[0].Prev != empty {
		t.Fatalf("after a switch to %d: %+v", next, got)
	}
	testkit.ErrorHas(t, firstError(l, empty+16), "no record starts")
	testkit.ErrorHas(t, firstError(l, l.End()+1), "past the end")
	testkit.ErrorHas(t, l.Flush(l.End()+1), "past the end")
	_, err = l.Append(make([]byte, MaxRecordSize+1))
	testkit.ErrorHas(t, err, "limit of 64 MiB")

	end, err := l.Switch()
	testkit.Must(t, errors.Join(err, l.Truncate(end)))
	if names, _ := filepath.Glob(filepath.Join(dir, "*.wal")); len(names) != 0 || !errors.Is(firstError(l, first), ErrTruncated) {
		t.Errorf("after truncating everything: %v", names)
	}
	testkit.Must(t, l.Close())
	_, err = l.Append(nil)
	for _, err := range []error{err, l.Flush(0), l.Truncate(0), l.Close(), firstError(l, 0)} {
		if !errors.Is(err, ErrClosed) {
			t.Errorf("after Close: %v", err)
		}
	}
	l = mustOpen(t, dir, Options{})
	mustAppend(t, l, []byte("again"))
	if got := readAll(t, l, 0); len(got) != 1 || got[0].Start != end || got[0].Prev != next {
		t.Errorf("the reopened log has %+v", got)
	}
}

func TestBadOptions(t *testing.T) {
	for want, o := range map[string]Options{"BufferSize": {BufferSize: -1}, "SegmentSize": {SegmentSize: 10}, "1 to 256": {InsertionLocks: 257}, "cas128": {Reservation: "x"}, "cannot go with": {Repair: true, ReadOnly: true}} {
		_, err := Open(t.TempDir(), o)
		testkit.ErrorHas(t, err, want)
	}
}

func TestLargestRecord(t *testing.T) {
	l := mustOpen(t, t.TempDir(), Options{})
	payload := bytes.Repeat([]byte("0123456789abcdef"), testkit.Scale(MaxRecordSize/16))
	mustAppend(t, l, payload)
	if got := readAll(t, l, 0); len(got) != 1 || !bytes.Equal(got[0].Payload, payload) {
		t.Error("it did not come back")
	}
}

func TestAppendDoesNotAllocate(t *testing.T) {
	for _, way := range knobs.Reservations {
		l, payload := mustOpen(t, t.TempDir(), Options{Reservation: way, BufferSize: 4096}), make([]byte, 3000)
		testkit.NoAllocs(t, func() { _, _ = l.Append(payload) })
	}
}

// The second sample has the same records. It has a spare copy of the control block, and its writer was killed.
func TestVersion1Samples(t *testing.T) {
	checkSample(t, "testdata/v1")
	checkSample(t, "testdata/v1-killed")
}

// A repair has cut off a record before the last.
func TestVersion2Sample(t *testing.T) {
	dir := t.TempDir()
	testkit.Must(t, os.CopyFS(dir, os.DirFS("testdata/v2")))
	l := mustOpen(t, dir, Options{})
	if got, want := summary(t, l), "256<0 5 hello|288<256 0 |304<288 300 xxxxx|1024<304 4 last"; got != want || l.Discarded() != 0 {
		t.Errorf("it has %q, and %d bytes were discarded", got, l.Discarded())
	}
	wantReadError(t, l, 656, ErrRewound)
}

func summary(t *testing.T, l *Log) string {
	var got []string
	for _, r := range readAll(t, l, 0) {
		got = append(got, fmt.Sprintf("%d<%d %d %.5s", r.Start, r.Prev, len(r.Payload), r.Payload))
	}
	return strings.Join(got, "|")
}

// The power goes at each call of the upgrade in turn, and may garble the sector that is being written.
func TestAnInterruptedUpgradeLosesNothing(t *testing.T) {
	for _, sample := range []string{"testdata/v1", "testdata/v1-killed"} {
		files := filesIn(t, sample)
		want := summary(t, mustOpenOn(t, diskWith(files), readingIt))
		for failAt, err := 1, errInjected; err != nil; failAt++ {
			d := diskWith(files)
			d.failAt, d.dead = failAt, true
			_, err = openOn(d, tiny)
			if d.garbleControl(); err == nil && d.contents()["wal.control"][8] != 2 {
				t.Error("an older release would not refuse it")
			}
			if got := summary(t, mustOpenOn(t, d.powerCut(rand.New(rand.NewPCG(1, uint64(failAt)))), tiny)); got != want {
				t.Fatalf("%s, call %d: %s", sample, failAt, got)
			}
		}
	}
}

func TestVersion1SpareStillCounts(t *testing.T) {
	files := filesIn(t, "testdata/v1-killed")
	files["wal.control"] = strings.Repeat("?", 4096) + files["wal.control"][4096:]
	if got := readAll(t, mustOpenOn(t, diskWith(files), tiny), 0); len(got) != 4 {
		t.Errorf("%d records", len(got))
	}
}

func checkSample(t *testing.T, sample string) {
	dir := t.TempDir()
	testkit.Must(t, os.CopyFS(dir, os.DirFS(sample)))
	l := mustOpen(t, dir, Options{})
	if got, want := summary(t, l), "512<256 5 hello|544<512 0 |560<544 300 xxxxx|1024<560 4 last"; got != want || l.Discarded() != 0 {
		t.Errorf("%s has %q, and %d bytes were discarded", sample, got, l.Discarded())
	}
	testkit.Must(t, l.Close())

	path := filepath.Join(dir, "wal.control")
	control, err := os.ReadFile(path)
	testkit.Must(t, err)
	control[8] = 3
	binary.LittleEndian.PutUint32(control[60:], crc32.Checksum(control[:60], crc32.MakeTable(crc32.Castagnoli)))
	testkit.Must(t, os.WriteFile(path, control, 0o600))
	_, err = Open(dir, Options{Repair: true})
	testkit.ErrorHas(t, err, "version 3", "newer")
}

// The child appends from several goroutines, and prints each position that Flush has promised.
func TestKilledWriters(t *testing.T) {
	if dir := os.Getenv("WAL_TEST_DIR"); dir != "" {
		l := mustOpen(t, dir, Options{BufferSize: 4096, SegmentSize: 1 << 16, Reservation: os.Getenv("WAL_TEST_WAY")})
		testkit.Parallel(t, 4, func(id int) {
			for i := 0; ; i++ {
				if end := mustAppend(t, l, bytes.Repeat([]byte{byte(i)}, i*37%5000)); i%4 == id && l.Flush(end) == nil {
					fmt.Println(end)
				}
			}
		})
	}
	dir, rng := t.TempDir(), rand.New(rand.NewPCG(5, 5))
	var promised []LSN
	for round := range testkit.Scale(24) {
		cmd := testkit.Self(t, []string{"WAL_TEST_DIR=" + dir, "WAL_TEST_WAY=" + knobs.Reservations[round%4]}, "-test.run=^TestKilledWriters$")
		out, err := cmd.StdoutPipe()
		testkit.Must(t, errors.Join(err, cmd.Start()))
		for lines, first := bufio.NewScanner(out), true; lines.Scan(); first = false {
			var end LSN
			if _, err := fmt.Sscan(lines.Text(), &end); err != nil {
				t.Fatal(lines.Text())
			}
			if promised = append(promised, end); first {
				time.AfterFunc(time.Duration(rng.IntN(8000))*time.Microsecond, func() { _ = cmd.Process.Kill() })
			}
		}
		_ = cmd.Wait()
	}
	ends := map[LSN]bool{}
	for _, r := range readAll(t, mustOpen(t, dir, Options{}), 0) {
		ends[r.End] = true
	}
	for _, end := range promised {
		if !ends[end] {
			t.Fatalf("the record that ends at %d is lost", end)
		}
	}
}
