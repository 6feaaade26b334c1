package wal

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/spinwright/spinwright/internal/test/testkit"
	"github.com/spinwright/spinwright/internal/tune/knobs"
)

var tiny = Options{BufferSize: 256, SegmentSize: 256}

func openOn(d *disk, o Options) (*Log, error) {
	config, err := o.config()
	if err != nil {
		return nil, err
	}
	return open(d, config, o)
}

func mustOpenOn(t *testing.T, d *disk, o Options) *Log {
	t.Helper()
	l, err := openOn(d, o)
	testkit.Must(t, err)
	return l
}

// readAll returns the records, and checks their links.
func readAll(t testing.TB, l *Log, from LSN) (all []Record) {
	t.Helper()
	for r, err := range l.Records(from) {
		testkit.Must(t, err)
		if n := len(all); n > 0 && (r.Prev != all[n-1].Start || r.Start < all[n-1].End) {
			t.Fatalf("%+v follows %+v", r, all[n-1])
		}
		r.Payload = slices.Clone(r.Payload)
		all = append(all, r)
	}
	return all
}

// A history is what a program has been promised.
type history struct {
	payloads       map[LSN][]byte // by end
	flushed, floor LSN
}

// play does seeded operations until one fails.
func (h *history) play(l *Log, rng *rand.Rand, steps int) (err error) {
	for ; steps > 0 && err == nil; steps-- {
		switch op := rng.IntN(12); {
		case op < 8:
			payload := bytes.Repeat([]byte{byte(rng.Uint32())}, []int{0, 5, 40, 112, 600}[rng.IntN(5)])
			start := l.End()
			if _, err = l.Append(payload); l.End() > start {
				h.payloads[l.End()] = payload
			}
		case op < 10:
			err = l.Flush(l.End())
		case op == 10:
			_, err = l.Switch()
		default:
			before := l.End() - LSN(rng.IntN(256))
			h.floor = max(h.floor, before)
			err = l.Truncate(before)
		}
		h.flushed = l.Flushed()
	}
	return err
}

// verify checks a recovered log against the promises, and forgets what was rightly lost.
func (h *history) verify(t *testing.T, l *Log) {
	t.Helper()
	found := map[LSN]bool{}
	for _, r := range readAll(t, l, 0) {
		if want, ok := h.payloads[r.End]; !ok || !bytes.Equal(want, r.Payload) {
			t.Fatalf("record %+v was never appended", r)
		}
		found[r.End] = true
	}
	for end := range h.payloads {
		if !found[end] && end <= h.flushed && end > h.floor {
			t.Fatalf("the record that ends at %d was flushed, and is lost", end)
		}
	}
	maps.DeleteFunc(h.payloads, func(end LSN, _ []byte) bool { return !found[end] })
	h.flushed, h.floor = l.Flushed(), min(h.floor, l.End())
}

// The machine stops at a random call, again and again, and in recovery too.
func TestPowerCuts(t *testing.T) {
	for seed := range uint64(testkit.Scale(400)) {
		rng, d, h := rand.New(rand.NewPCG(seed, 0)), newDisk(), &history{payloads: map[LSN][]byte{}}
		o := tiny
		d.cannotAllocate = seed%4 == 0
		for range 8 {
			o.Reservation = knobs.Reservations[rng.IntN(4)]
			d.failAt, d.dead = 1+rng.IntN(150), true
			l, err := openOn(d, o)
			if err == nil {
				remaining := d.failAt - d.calls
				d.failAt = 0
				h.verify(t, l)
				d.failAt = d.calls + remaining
				err = h.play(l, rng, 1000)
			}
			if !errors.Is(err, errInjected) {
				t.Fatalf("seed %d: %v", seed, err)
			}
			switch rng.IntN(3) {
			case 0:
				d = d.restart()
			case 1:
				d.garbleControl()
				fallthrough
			default:
				d = d.powerCut(rng)
			}
		}
	}
}

// Syncs fail, in recovery too, and the program opens the log again. In the end the power goes.
func TestFailedSyncsAndReopening(t *testing.T) {
	for seed := range uint64(testkit.Scale(600)) {
		rng, d, h := rand.New(rand.NewPCG(seed, 1)), newDisk(), &history{payloads: map[LSN][]byte{}}
		d.cannotAllocate = seed%4 == 0
		if seed%2 == 0 {
			d.evictions = rng
		}
		for range 4 {
			d.before = func(call string) error {
				if strings.HasPrefix(call, "sync") && rng.IntN(15) == 0 {
					return errInjected
				}
				return nil
			}
			l, err := openOn(d, tiny)
			if err == nil {
				h.verify(t, l)
				err = errors.Join(h.play(l, rng, 30), l.Close())
			}
			if err != nil && !errors.Is(err, errInjected) {
				t.Fatalf("seed %d: %v", seed, err)
			}
			d = d.restart()
		}
		l, err := openOn(d.powerCut(rng), tiny)
		if err != nil {
			t.Fatalf("seed %d: %v", seed, err)
		}
		h.verify(t, l)
	}
}

func TestEachCallFailsInTurn(t *testing.T) {
	for failAt, reached := 1, true; reached; failAt++ {
		rng, d, h := rand.New(rand.NewPCG(3, 0)), newDisk(), &history{payloads: map[LSN][]byte{}}
		d.failAt = failAt
		l, err := openOn(d, tiny)
		if err == nil {
			if err = h.play(l, rng, 40); l.buf.Err() != nil {
				_, errAppend := l.Append(nil)
				_, errSwitch := l.Switch()
				for _, later := range []error{errAppend, errSwitch, l.Flush(0), l.Truncate(0)} {
					if !errors.Is(later, errInjected) {
						t.Fatalf("call %d failed, and later came %v", failAt, later)
					}
				}
			}
			err = errors.Join(err, l.Close())
		}
		reached = d.calls >= failAt
		dispensable := d.failed == "allocate" || d.failed == "write zeros" || strings.HasSuffix(d.failed, "wal.next")
		if reached != errors.Is(err, errInjected) && !dispensable {
			t.Fatalf("call %d of %d (%s) failed, and the result was %v", failAt, d.calls, d.failed, err)
		}
		l, err = openOn(d.powerCut(rng), tiny)
		testkit.Must(t, err)
		h.verify(t, l)
	}
}

func TestFailureReachesEveryWaiter(t *testing.T) {
	for _, way := range knobs.Reservations {
		for failAt := 1; failAt < 200; failAt += 13 {
			d, o := newDisk(), tiny
			o.Reservation = way
			l, err := openOn(d, o)
			d.failAt, d.dead = d.calls+failAt, true
			testkit.Must(t, err)
			testkit.Parallel(t, 20, func(id int) {
				var err error
				for end := LSN(0); err == nil; {
					if end, err = l.Append(make([]byte, id*id)); err == nil && id%3 == 0 {
						err = l.Flush(end)
					}
				}
				if !errors.Is(err, errInjected) {
					t.Error(err)
				}
			})
		}
	}
}

// smallLog returns a closed log's files, the control file as it was before the last records, and the records.
func smallLog(t testing.TB) (files map[string]string, earlyControl string, records []Record) {
	d := newDisk()
	l, err := openOn(d, tiny)
	testkit.Must(t, err)
	for i, n := range []int{3, 0, 300, 16, 41, 7} {
		_, err := l.Append(bytes.Repeat([]byte{byte('a' + i)}, n))
		if testkit.Must(t, err); i == 3 {
			_, err = l.Switch()
			testkit.Must(t, err)
			earlyControl = d.contents()["wal.control"]
		}
	}
	records = readAll(t, l, 0)
	testkit.Must(t, l.Close())
	return d.contents(), earlyControl, records
}

func isPrefix(got, all []Record) bool {
	return len(got) <= len(all) && slices.EqualFunc(got, all[:len(got)], func(a, b Record) bool {
		return a.Start == b.Start && a.Prev == b.Prev && bytes.Equal(a.Payload, b.Payload)
	})
}

func TestEveryByteCutAndFlipped(t *testing.T) {
	files, _, records := smallLog(t)
	repair := tiny
	repair.Repair = true
	for name, data := range files {
		for at := range len(data) {
			if isFiller := 1100 < at && at < sectorSize-10; isFiller && at%1000 != 0 {
				continue
			}
			for _, changed := range []string{data[:at], data[:at] + string([]byte{data[at] ^ 0x10}) + data[at+1:]} {
				damaged := maps.Clone(files)
				damaged[name] = changed
				d := diskWith(damaged)
				l, err := openOn(d, tiny)
				if name == "wal.control" && len(changed) >= 64 { // it has spare copies
					if testkit.Must(t, err); len(readAll(t, l, 0)) != len(records) {
						t.Fatalf("%s, byte %d: records were lost", name, at)
					}
					continue
				}
				if !errors.Is(err, ErrCorrupt) || !maps.Equal(d.contents(), damaged) {
					t.Fatalf("%s, byte %d: %v, or the files were changed", name, at, err)
				}
				testkit.ErrorHas(t, err, "offset")
				l, err = openOn(d, repair)
				testkit.Must(t, err)
				if got := readAll(t, l, 0); !isPrefix(got, records) || name == "wal.control" && len(got) != len(records) {
					t.Fatalf("%s, byte %d: repair left %v", name, at, got)
				}
				if name != "wal.control" && len(changed) == len(data) && !slices.Contains(slices.Collect(maps.Values(d.contents())), changed) {
					t.Fatalf("%s, byte %d: repair kept no copy", name, at)
				}
				_, err = openOn(d.powerCut(rand.New(rand.NewPCG(1, 1))), tiny)
				testkit.Must(t, err)
			}
		}
	}
}

func TestTornTailIsCutAndReported(t *testing.T) {
	files, earlyControl, records := smallLog(t)
	files["wal.control"] = earlyControl
	last := fmt.Sprintf("%016x.wal", records[4].Start)
	for at, data := 0, files[last]; at < len(data); at++ {
		files[last] = data[:at]
		l, err := openOn(diskWith(files), tiny)
		testkit.Must(t, err)
		got := readAll(t, l, 0)
		used := int64(len(strings.TrimRight(data[:at], "\x00")))
		if want := max(0, used-64-int64(l.End()-records[4].Start)); len(got) < 4 || !isPrefix(got, records) || l.Discarded() != want {
			t.Fatalf("cut at %d: %d records, and %d bytes discarded, want %d", at, len(got), l.Discarded(), want)
		}
	}
}

func TestMissingAndForeignFiles(t *testing.T) {
	files, _, _ := smallLog(t)
	other, _, _ := smallLog(t)
	for name := range files {
		damaged := maps.Clone(files)
		delete(damaged, name)
		_, err := openOn(diskWith(damaged), tiny)
		testkit.ErrorHas(t, err, "corrupt", name, "missing")
		damaged[name] = other[name]
		_, err = openOn(diskWith(damaged), tiny)
		testkit.ErrorHas(t, err, "another log")
	}
}

// The mark may lag, so a synced header that is lost may have taken flushed records with it.
func TestOldestSegmentOfAnEmptiedLogIsNeeded(t *testing.T) {
	d := newDisk()
	l := mustOpenOn(t, d, tiny)
	end := commit(t, l, strings.Repeat("x", 300))
	testkit.Must(t, errors.Join(l.Truncate(end), l.Close()))
	files := d.contents()
	delete(files, segmentName(512))
	d = diskWith(files)
	_, err := openOn(d, tiny)
	testkit.ErrorHas(t, err, "corrupt", segmentName(512), "missing")
	keepsWhatComesNext(t, mustOpenOn(t, d, repairing), d, rand.New(rand.NewPCG(1, 1)))
}

func TestControlFileSurvivesAGarbledSector(t *testing.T) {
	files, _, records := smallLog(t)
	control := files["wal.control"]
	for _, garbled := range []string{strings.Repeat("?", sectorSize) + control[sectorSize:], control[:sectorSize] + strings.Repeat("?", 64)} {
		files["wal.control"] = garbled
		d := diskWith(files)
		if got := readAll(t, mustOpenOn(t, d, tiny), 0); !sameRecords(got, records) || d.contents()["wal.control"][:64] != control[:64] {
			t.Errorf("%d records of %d, or the control file was not restored", len(got), len(records))
		}
	}
}

func TestDamagedLengthAllocatesLittle(t *testing.T) {
	d := newDisk()
	l, err := openOn(d, Options{})
	testkit.Must(t, err)
	for range 9 {
		_, err = l.Append(make([]byte, 1<<20))
	}
	testkit.Must(t, errors.Join(err, l.Flush(l.End())))
	d.names["0000000001000000.wal"].data[64+10] = 0x80 // 8 MiB
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	for _, err = range l.Records(0) {
	}
	_, errOpen := openOn(d, tiny)
	runtime.ReadMemStats(&after)
	if n := after.TotalAlloc - before.TotalAlloc; !errors.Is(err, ErrCorrupt) || !errors.Is(errOpen, ErrCorrupt) || n > 1<<20 {
		t.Errorf("%v; %v; %d bytes allocated", err, errOpen, n)
	}
}

func FuzzOpen(f *testing.F) {
	testkit.MinimiseBriefly(f)
	files, earlyControl, _ := smallLog(f)
	names := slices.Sorted(maps.Keys(files))
	for i, name := range names {
		f.Add(uint8(i), files[name][:min(len(files[name]), 600)], true)
		f.Add(uint8(i), strings.Repeat("\xff", 100), false)
	}
	f.Fuzz(func(t *testing.T, which uint8, data string, repair bool) {
		damaged := maps.Clone(files)
		damaged["wal.control"] = earlyControl
		damaged[names[int(which)%len(names)]] = data
		o, d := tiny, diskWith(damaged)
		o.Repair = repair
		l, err := openOn(d, o)
		if err == nil {
			keepsWhatComesNext(t, l, d, rand.New(rand.NewPCG(1, 1)))
		} else if repair && !strings.Contains(err.Error(), "newer") || !maps.Equal(d.contents(), damaged) {
			t.Fatalf("refused, or changed the files: %v", err)
		}
	})
}
