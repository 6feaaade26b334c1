package wal

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"iter"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/spinwright/spinwright/internal/test/testkit"
)

// setAside returns the contents of the files that recovery has kept.
func setAside(files map[string]string) map[string]string {
	files = maps.Clone(files)
	maps.DeleteFunc(files, func(name, _ string) bool { return !strings.Contains(name, ".damaged") })
	return files
}

// lagging returns the files of a log whose mark knows only of its first record, and the records.
func lagging(t *testing.T, sizes ...int) (files map[string]string, records []Record) {
	d := newDisk()
	l := mustOpenOn(t, d, tiny)
	commit(t, l, "first")
	control := d.contents()["wal.control"]
	for _, size := range sizes {
		commit(t, l, strings.Repeat("x", size))
	}
	records, files = readAll(t, l, 0), d.contents()
	files["wal.control"] = control
	return files, records
}

func flip(files map[string]string, pos LSN) {
	name, at := segmentName(pos&^255), 64+pos%256
	files[name] = files[name][:at] + string([]byte{files[name][at] ^ 1}) + files[name][at+1:]
}

func TestRecordsPastALaggingMarkAreSetAside(t *testing.T) {
	for _, sizes := range [][]int{{20, 0}, {20, 20}, {20, 600}, {600, 20}} {
		files, records := lagging(t, sizes...)
		for pos := records[1].Start; pos < records[1].End; pos++ {
			damaged := maps.Clone(files)
			flip(damaged, pos)
			d := diskWith(damaged)
			l := mustOpenOn(t, d, tiny)
			kept := slices.Collect(maps.Values(setAside(d.contents())))
			for base := records[2].Start &^ 255; base < records[2].End; base += 256 {
				if !slices.Contains(kept, damaged[segmentName(base)]) {
					t.Fatalf("sizes %v, a bad bit at %d: %s is not kept", sizes, pos, segmentName(base))
				}
			}
			if len(readAll(t, l, 0)) != 1 || l.End() <= records[2].End || l.Discarded() == 0 {
				t.Fatalf("it ends at %d, and discarded %d bytes", l.End(), l.Discarded())
			}
		}
	}
}

func TestAPlainTornTailLeavesNothingBehind(t *testing.T) {
	files, records := lagging(t, 600)
	flip(files, records[1].Start+300)
	d := diskWith(files)
	if l := mustOpenOn(t, d, tiny); l.End() != records[0].End || len(setAside(d.contents())) > 0 {
		t.Errorf("it ends at %d, and has set aside %d files", l.End(), len(setAside(d.contents())))
	}
}

func TestOpenRefusesIfThereIsNoRoomToSetAside(t *testing.T) {
	files, records := lagging(t, 20, 20)
	flip(files, records[1].Start)
	for _, failing := range []string{"create wal.control.new", "write control", "sync control"} {
		d := diskWith(files)
		d.before = func(call string) error { return map[string]error{failing: errInjected}[call] }
		_, err := openOn(d, tiny)
		if testkit.ErrorHas(t, err, "keeping a copy", "no space"); !maps.Equal(d.contents(), files) {
			t.Errorf("%q failed, and the files have changed", failing)
		}
	}
}

func TestPositionsThatWereCutOff(t *testing.T) {
	files, _, records := smallLog(t)
	flip(files, records[2].Start+20)
	d := diskWith(files)
	l := mustOpenOn(t, d, repairing)
	next := mustAppendRecord(t, l, []byte("next"))
	testkit.Must(t, l.Flush(next.End))
	check := func(l *Log) {
		t.Helper()
		wantRead(t, l, records[1].End, next, nil) // whoever is at the cut has lost nothing
		for _, r := range records[2:] {
			if wantReadError(t, l, r.End, ErrRewound); !errors.Is(firstError(l, r.End), ErrRewound) {
				t.Errorf("from %d: %v", r.End, firstError(l, r.End))
			}
		}
	}
	check(l)
	check(mustOpenOn(t, d, readingIt))
	if err := l.Flush(records[2].End); !errors.Is(err, ErrRewound) {
		t.Errorf("Flush: %v", err)
	}

	// What is put back by mistake is set aside again.
	files = d.contents()
	kept := setAside(files)
	for name, data := range kept {
		delete(files, name)
		files[name[:strings.Index(name, ".damaged")]] = data
	}
	again := diskWith(files)
	check(mustOpenOn(t, again, tiny))
	if !slices.Equal(slices.Sorted(maps.Values(setAside(again.contents()))), slices.Sorted(maps.Values(kept))) {
		t.Error("it was not kept")
	}

	testkit.Must(t, l.Truncate(records[1].End))
	if check(l); len(readAll(t, l, 0)) != 1 || len(setAside(d.contents())) != len(kept) {
		t.Error("a truncation up to the cut dropped too little, or too much")
	}
	check(mustOpenOn(t, d, tiny))
}

// An ordeal is a log that meets every kind of accident, with what has been promised of it.
type ordeal struct {
	*testing.T
	rng      *rand.Rand
	disk     *disk
	log      *Log
	appended []Record       // that are in the log, or may be
	flushed  LSN            // of those
	floor    LSN            // below which truncations may have dropped them
	given    map[LSN]string // the payload of every record that was ever flushed, by its start
	replicas []*replica
	outcomes map[string]int
}

// A replica follows through a read-only log of its own, which it keeps for as long as the machine is up.
type replica struct {
	has  []Record
	next func() (Record, error, bool)
	stop func()
	ctx  *interruptible
}

// An interruptible is a context that ends as soon as the follower would wait.
type interruptible struct {
	context.Context
	waited bool
}

func (c *interruptible) Done() <-chan struct{} {
	c.waited = true
	done := make(chan struct{})
	close(done)
	return done
}

func (c *interruptible) Err() error { return map[bool]error{true: context.Canceled}[c.waited] }

// work appends and flushes, until the disk stops or there has been enough.
func (o *ordeal) work() {
	for steps, err := o.rng.IntN(30), error(nil); steps > 0 && err == nil; steps-- {
		switch op := o.rng.IntN(12); {
		case op < 6:
			payload := fmt.Appendf(nil, "%016x%s", o.rng.Uint64(), strings.Repeat("x", []int{0, 5, 40, 300}[o.rng.IntN(4)]))
			start := o.log.End()
			if _, err = o.log.Append(payload); o.log.End() > start {
				o.appended = append(o.appended, Record{Start: start, End: o.log.End(), Payload: payload})
			}
		case op < 9:
			err = o.log.Flush(o.log.End())
		case op == 9:
			_, err = o.log.Switch()
		case op == 10 && o.rng.IntN(4) == 0 && len(o.appended) > 0:
			before := o.appended[o.rng.IntN(len(o.appended))].End
			o.floor = max(o.floor, before)
			err = o.log.Truncate(before)
		default:
			o.disk.passTime()
		}
		o.flushed = o.log.Flushed()
	}
}

// damage flips a bit of a flushed record, or of a segment's header, or deletes a file. It returns the range that it ruined.
//
// It spares the last flushed record unless the mark is durable. Damage there cannot be told from a torn write.
func (o *ordeal) damage(markIsDurable bool) (from, to LSN) {
	targets := slices.DeleteFunc(slices.Clone(o.appended), func(r Record) bool { return r.End > o.flushed || r.Start < o.floor })
	if !markIsDurable {
		targets = targets[:max(0, len(targets)-1)]
	}
	if len(targets) == 0 {
		return 0, 0
	}
	r := targets[o.rng.IntN(len(targets))]
	pos := r.Start + LSN(o.rng.IntN(int(r.End-r.Start)))
	name, at := segmentName(pos&^255), 64+int(pos%256)
	switch o.rng.IntN(8) {
	case 0:
		o.remove("wal.control")
		return 0, 0
	case 1:
		o.remove(name)
		return pos &^ 255, pos&^255 + 256
	case 2:
		at, pos = o.rng.IntN(64), 0
	}
	node := o.disk.names[name]
	node.data[at] ^= 1
	node.durable[at] ^= 1
	return pos, pos + 1
}

func (o *ordeal) remove(name string) {
	delete(o.disk.names, name)
	delete(o.disk.durableNames, name)
}

// reopen recovers, with a repair if that is asked for, though the power may go at any call.
func (o *ordeal) reopen() {
	options := tiny
	for limit := 100; ; limit *= 2 {
		d := o.disk
		d.calls, d.failAt, d.dead = 0, 1+o.rng.IntN(limit), true
		before := d.contents()
		var err error
		o.log, err = openOn(d, options)
		d.failAt = 0
		switch {
		case err == nil:
			return
		case errors.Is(err, errInjected):
			o.stopMachine()
		case !errors.Is(err, ErrCorrupt) || options.Repair || !maps.Equal(before, d.contents()):
			o.Fatalf("Repair is %v, or the files have changed: %v", options.Repair, err)
		case !strings.Contains(err.Error(), ".wal") && !strings.Contains(err.Error(), "wal.control"):
			o.Fatalf("the refusal names no file: %v", err)
		default:
			o.outcomes["refused"]++
			options = repairing
		}
	}
}

func (o *ordeal) stopMachine() {
	o.disk = o.disk.powerCut(o.rng)
	for _, r := range o.replicas {
		r.halt()
	}
}

func (r *replica) halt() {
	if r.stop != nil {
		r.stop()
	}
	r.next, r.stop = nil, nil
}

// account finds each flushed record in the log, or among what is set aside, or among what was ruined.
func (o *ordeal) account(ruinedFrom, ruinedTo LSN) {
	records, kept := readAll(o, o.log, 0), setAside(o.disk.contents())
	for _, r := range records {
		if !slices.ContainsFunc(o.appended, func(a Record) bool { return a.Start == r.Start && bytes.Equal(a.Payload, r.Payload) }) {
			o.Fatalf("%+v is in the log, and should not be", r)
		}
	}
	for _, r := range o.appended {
		switch {
		case r.End > o.flushed || r.End <= o.floor || r.Start < ruinedTo && ruinedFrom < r.End:
		case slices.ContainsFunc(records, func(found Record) bool { return found.Start == r.Start }):
			o.outcomes["returned"]++
		case isAmong(r, kept, o.disk.contents()):
			o.outcomes["set aside"]++
		default:
			o.Fatalf("%+v was flushed, and is lost", r)
		}
	}
	o.appended, o.flushed = records, o.log.Flushed()
}

// isAmong reports whether each piece of a payload is in a copy of its segment, or else in the segment itself, but some in a copy.
func isAmong(r Record, kept, all map[string]string) (found bool) {
	for pos, rest := r.Start+16, string(r.Payload); rest != ""; {
		piece, at := rest[:min(len(rest), int(256-pos%256))], int(64+pos%256)
		has := func(files map[string]string) bool {
			for name, data := range files {
				if strings.HasPrefix(name, segmentName(pos&^255)) && strings.HasPrefix(data[min(at, len(data)):], piece) {
					return true
				}
			}
			return false
		}
		if !has(all) {
			return false
		}
		found = found || has(kept)
		pos, rest = pos+LSN(len(piece)), rest[len(piece):]
	}
	return found
}

// follow lets a replica take some records. It must have what the log has, or be told.
func (o *ordeal) follow(r *replica) {
	wasRunning := r.next != nil
	if !wasRunning {
		var from LSN
		if len(r.has) > 0 {
			from = r.has[len(r.has)-1].End
		}
		r.ctx = &interruptible{Context: o.Context()}
		r.next, r.stop = iter.Pull2(mustOpenOn(o.T, o.disk, readingIt).Follow(r.ctx, from))
	}
	for range o.rng.IntN(20) {
		got, err, _ := r.next()
		var last Record
		if len(r.has) > 0 {
			last = r.has[len(r.has)-1]
		}
		wasCut := last.End > o.floor && !slices.ContainsFunc(o.appended, func(a Record) bool { return a.Start == last.Start })
		switch {
		case err == nil && last.Start != 0 && got.Prev != last.Start:
			o.Fatalf("%+v follows %+v", got, last)
		case err == nil:
			got.Payload = slices.Clone(got.Payload)
			r.has = append(r.has, got)
			o.noteFlushed(got)
			continue
		case errors.Is(err, context.Canceled) && wasCut:
			o.Fatalf("a replica has %+v, which was cut off, and is told nothing", last)
		case errors.Is(err, ErrRewound) && (wasCut || last.End <= o.floor):
			o.outcomes["rewound"]++
			r.has = nil
		case errors.Is(err, ErrRewound) && wasRunning: // it had passed a switch that was cut off, and can start again at its last record
		case errors.Is(err, ErrTruncated) && o.floor > 0:
			r.has = nil
		case !errors.Is(err, context.Canceled):
			o.Fatalf("after %+v: %v", last, err)
		}
		r.halt()
		return
	}
}

func (o *ordeal) noteFlushed(r Record) {
	if payload, known := o.given[r.Start]; known && payload != string(r.Payload) {
		o.Fatalf("position %d was given out twice", r.Start)
	}
	o.given[r.Start] = string(r.Payload)
}

func (o *ordeal) round() {
	for range 2 {
		o.work()
		o.follow(o.replicas[o.rng.IntN(len(o.replicas))])
	}
	var markIsDurable bool
	switch o.rng.IntN(3) {
	case 0:
		testkit.Must(o, o.log.Close())
		o.flushed, markIsDurable = o.log.Flushed(), true
	case 1:
		o.disk.timers = nil // the writer is killed
	default:
		o.disk.calls, o.disk.failAt = 0, 1+o.rng.IntN(40)
		o.work()
		if o.rng.IntN(4) == 0 {
			o.disk.garbleControl()
		}
		o.stopMachine()
	}
	for _, r := range o.appended {
		if r.End <= o.flushed {
			o.noteFlushed(r)
		}
	}
	var from, to LSN
	if o.rng.IntN(3) > 0 {
		from, to = o.damage(markIsDurable)
	}
	kept := setAside(o.disk.contents())
	maps.DeleteFunc(kept, func(name, _ string) bool { return len(o.disk.names[name].unsynced) > 0 }) // a killed writer's last writes
	o.reopen()
	for name, data := range kept {
		if o.disk.contents()[name] != data {
			o.Fatalf("%s was set aside, and has changed", name)
		}
	}
	o.account(from, to)
}

// Power cuts, kills, bad bits, lost files, repairs that are interrupted, truncations and followers, all mixed.
// A folder in memory has no path, so moves are in TestTheLogStaysWithItsFolder.
func TestNoFlushedRecordIsLostInSilence(t *testing.T) {
	outcomes := map[string]int{}
	for seed := range uint64(testkit.Scale(200)) {
		o := &ordeal{T: t, rng: rand.New(rand.NewPCG(seed, 3)), disk: newDisk(), given: map[LSN]string{}, replicas: []*replica{{}, {}}, outcomes: outcomes}
		func() {
			defer func() {
				if t.Failed() {
					t.Log("seed", seed)
				}
			}()
			defer o.stopMachine()
			o.reopen()
			for range 8 {
				o.round()
			}
		}()
	}
	if len(outcomes) != 4 {
		t.Errorf("some outcome never came: %v", outcomes)
	}
}

func TestARunningFollowerIsToldOfARepairOrGoesOn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		files, _, records := smallLog(t)
		d := diskWith(files)
		view := mustOpenOn(t, d, readingIt)
		ahead := startFollower(t.Context(), view, records[4].End)
		next, stop := iter.Pull2(view.Follow(t.Context(), 0))
		defer stop()
		_, _, _ = next()
		ahead.want(t, nil, "fffffff")

		d.mu.Lock()
		d.names[segmentName(records[4].Start)].data[64+20] ^= 1
		d.mu.Unlock()
		writer := mustOpenOn(t, d, repairing)
		commit(t, writer, "new") // before any poll
		time.Sleep(time.Second)
		ahead.want(t, ErrRewound, "fffffff")
		for _, want := range slices.Concat(records[1:4], readAll(t, writer, records[3].End)) {
			if got, err, _ := next(); err != nil || got.Start != want.Start {
				t.Fatalf("the one that was behind the cut got %d and %v; want %d", got.Start, err, want.Start)
			}
		}
	})
}
