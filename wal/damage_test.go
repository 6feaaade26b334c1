package wal

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/spinwright/spinwright/internal/test/testkit"
)

var (
	repairing = Options{BufferSize: 256, SegmentSize: 256, Repair: true}
	readingIt = Options{ReadOnly: true}
)

// A specimen is the files of a log with some history, and what is in them.
type specimen struct {
	files   map[string]string
	records []Record
	mark    LSN
}

// newSpecimen appends, switches, truncates, and repairs damage. Its last writer closes the log, or is killed.
func newSpecimen(t *testing.T, rng *rand.Rand, o Options) specimen {
	o.Repair = true
	d := newDisk()
	for {
		l, err := openOn(d, o)
		testkit.Must(t, err)
		testkit.Must(t, (&history{payloads: map[LSN][]byte{}}).play(l, rng, rng.IntN(25)))
		records := readAll(t, l, 0)
		if rng.IntN(2) == 0 {
			testkit.Must(t, l.Close())
		}
		files := d.contents()
		maps.DeleteFunc(files, func(name, _ string) bool { return strings.Contains(name, ".damaged") })
		if rng.IntN(3) > 0 {
			return specimen{files, records, l.Flushed()}
		}
		(&accident{rng: rng, files: files}).happen()
		d = diskWith(files)
	}
}

// An accident is damage to a log's files.
type accident struct {
	rng   *rand.Rand
	files map[string]string
	other map[string]string // another log's, if any

	story   []string
	touched map[string]int // the first offset that was changed, by name
}

func (a *accident) touch(what, name string, offset int) {
	if a.touched == nil {
		a.touched = map[string]int{}
	}
	if before, ok := a.touched[name]; !ok || offset < before {
		a.touched[name] = offset
	}
	a.story = append(a.story, fmt.Sprint(what, " ", name, " at ", offset))
}

func pick(rng *rand.Rand, files map[string]string) string {
	return slices.Sorted(maps.Keys(files))[rng.IntN(len(files))]
}

func segmentName(base LSN) string { return fmt.Sprintf("%016x.wal", uint64(base)) }

func (a *accident) happen() {
	if len(a.files) == 0 {
		return
	}
	rng, files := a.rng, a.files
	name := pick(rng, files)
	data := files[name]
	at := rng.IntN(max(1, []int{len(data), min(len(data), 64)}[rng.IntN(2)])) // headers are small, and matter most
	someName := []string{segmentName(LSN(rng.IntN(24) * 256)), segmentName(LSN(rng.IntN(6000))), "backup"}[rng.IntN(3)]
	switch kind := rng.IntN(9); {
	case kind <= 1 && data != "":
		files[name] = data[:at] + string([]byte{data[at] ^ 1<<rng.IntN(8)}) + data[at+1:]
		a.touch("flipped", name, at)
	case kind == 2:
		at *= rng.IntN(2)
		files[name] = data[:at]
		a.touch("cut", name, at)
	case kind == 3:
		delete(files, name)
		a.touch("removed", name, 0)
	case kind == 4:
		delete(files, name)
		files[someName] = data
		a.touch("renamed", name, 0)
		a.touch("to", someName, 0)
	case kind == 5:
		with := pick(rng, files)
		files[name], files[with] = files[with], data
		a.touch("swapped", name, 0)
		a.touch("with", with, 0)
	case kind == 6 && len(a.other) > 0:
		theirs := pick(rng, a.other)
		name = []string{theirs, name, someName}[rng.IntN(3)]
		files[name] = a.other[theirs]
		a.touch("another log's "+theirs+" as", name, 0)
	default:
		files[name] = strings.Repeat("?", min(len(data), sectorSize)) + data[min(len(data), sectorSize):]
		a.touch("garbled", name, 0)
	}
}

// below reports whether the damage reaches the control file, or a segment before the mark, or the header of one that ends a gap.
func (a *accident) below(s specimen) bool {
	for name, offset := range a.touched {
		var base LSN
		_, err := fmt.Sscanf(name, "%x.wal", &base)
		endsGap := len(s.files[name]) >= 64 && s.files[name][48:56] != string(make([]byte, 8))
		if name == "wal.control" || err == nil && (base+LSN(max(0, offset-64)) < s.mark || endsGap && offset < 64) {
			return true
		}
	}
	return false
}

// strangers returns the contents of the files that are another log's segments, and are named as segments.
func (a *accident) strangers() (found []string) {
	theirs := slices.Collect(maps.Values(a.other))
	for name, data := range a.files {
		if strings.HasSuffix(name, ".wal") && strings.HasPrefix(data, "SPWL-SEG") && slices.Contains(theirs, data) {
			found = append(found, data)
		}
	}
	return found
}

func sameRecords(a, b []Record) bool { return len(a) == len(b) && isPrefix(a, b) }

// keepsWhatComesNext flushes records, and wants them after a power cut, behind all that l has now.
func keepsWhatComesNext(t *testing.T, l *Log, d *disk, rng *rand.Rand) {
	t.Helper()
	n := len(readAll(t, l, 0))
	for _, size := range []int{9, 300} {
		testkit.Must(t, l.Flush(mustAppend(t, l, bytes.Repeat([]byte("n"), size))))
	}
	want := readAll(t, l, 0)
	l, err := openOn(d.powerCut(rng), tiny)
	testkit.Must(t, err)
	if got := readAll(t, l, 0); len(got) != n+2 || !sameRecords(got, want) {
		t.Fatalf("%d records, and then 2 were flushed; after a power cut there are %d", n, len(got))
	}
}

// openIsSound opens a copy of the files in both ways, and returns the records. A refusal must change nothing.
func openIsSound(t *testing.T, files map[string]string, rng *rand.Rand) (records []Record, refusal error) {
	t.Helper()
	d := diskWith(files)
	view, viewErr := openOn(d, readingIt)
	var viewed []Record
	if viewErr == nil {
		viewed = readAll(t, view, 0)
	}
	if !maps.Equal(d.contents(), files) {
		t.Fatal("a read-only log changed the files")
	}
	l, err := openOn(d, tiny)
	if errors.Is(viewErr, ErrCorrupt) != (err != nil) {
		t.Fatalf("Open says %v, and with ReadOnly %v", err, viewErr)
	}
	if err != nil {
		if !errors.Is(err, ErrCorrupt) || !maps.Equal(d.contents(), files) {
			t.Fatalf("refused, but not as corrupt or not without a change: %v", err)
		}
		return nil, err
	}
	if records = readAll(t, l, 0); !sameRecords(records, viewed) {
		t.Fatalf("%d records, and with ReadOnly %d", len(records), len(viewed))
	}
	keepsWhatComesNext(t, l, d, rng)
	return records, nil
}

func TestAnyDamage(t *testing.T) {
	var opened, refused int
	for seed := range uint64(testkit.Scale(3000)) {
		rng := rand.New(rand.NewPCG(seed, 2))
		s := newSpecimen(t, rng, tiny)
		a := &accident{rng: rng, files: maps.Clone(s.files), other: newSpecimen(t, rng, Options{BufferSize: 256, SegmentSize: 256 << rng.IntN(2)}).files}
		accidents := []int{1, 1, 2, 4}[rng.IntN(4)]
		for range accidents {
			a.happen()
		}
		func() {
			defer func() {
				if t.Failed() {
					t.Logf("seed %d, mark %d: %q", seed, s.mark, a.story)
				}
			}()
			if checkOpen(t, s, a, accidents) {
				opened++
			} else {
				refused++
			}
			checkRepair(t, s, a)
		}()
	}
	if opened < refused/5 || refused < opened/5 {
		t.Errorf("%d logs opened and %d were refused: one half is hardly tested", opened, refused)
	}
}

func checkOpen(t *testing.T, s specimen, a *accident, accidents int) (opened bool) {
	records, refusal := openIsSound(t, a.files, a.rng)
	strangers := len(a.strangers()) > 0
	if refusal != nil {
		if !a.below(s) && !strangers && accidents == 1 {
			t.Fatalf("the damage is only past the mark, but: %v", refusal)
		}
		return false
	}
	// Several accidents can take away the mark as well as what it covers.
	if _, lostMark := a.touched["wal.control"]; lostMark && accidents > 1 {
		return true
	}
	synced := slices.DeleteFunc(slices.Clone(s.records), func(r Record) bool { return r.End > s.mark })
	if strangers || !isPrefix(records, s.records) || len(records) < len(synced) {
		t.Fatalf("it opened with %d records, of %d that were synced; another log's segments: %v", len(records), len(synced), strangers)
	}
	return true
}

// checkRepair interrupts a repair until one ends.
func checkRepair(t *testing.T, s specimen, a *accident) {
	d := diskWith(a.files)
	var l *Log
	for limit := 60; ; limit *= 2 {
		var err error
		d.failAt, d.dead = 1+a.rng.IntN(limit), true
		if l, err = openOn(d, repairing); err == nil {
			break
		} else if !errors.Is(err, errInjected) {
			t.Fatalf("Repair: %v", err)
		}
		d = []*disk{d.restart(), d.powerCut(a.rng)}[a.rng.IntN(2)]
		_, _ = openIsSound(t, d.contents(), a.rng) // it may refuse
	}
	d.failAt = 0
	if _, lostControl := a.touched["wal.control"]; !lostControl {
		kept := slices.Collect(maps.Values(d.contents()))
		for _, data := range a.strangers() {
			if !slices.Contains(kept, data) {
				t.Fatal("Repair lost another log's segment")
			}
		}
		if got := readAll(t, l, 0); !isPrefix(got, s.records) || len(got) < a.intact(s) {
			t.Fatalf("Repair left %d records, of %d before the damage", len(got), a.intact(s))
		}
	}
	keepsWhatComesNext(t, l, d, a.rng)
}

// intact counts the records that end before the first segment that was touched.
func (a *accident) intact(s specimen) int {
	firstTouched := LSN(math.MaxUint64)
	for name := range a.touched {
		var base LSN
		if _, err := fmt.Sscanf(name, "%x.wal", &base); err == nil && base%256 == 0 && s.files[name] != "" {
			firstTouched = min(firstTouched, base)
		}
	}
	if i := slices.IndexFunc(s.records, func(r Record) bool { return r.End > firstTouched }); i >= 0 {
		return i
	}
	return len(s.records)
}
