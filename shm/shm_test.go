//go:build unix

package shm

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"runtime/pprof"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/spinwright/spinwright/internal/sys/race"
	"github.com/spinwright/spinwright/internal/test/locktest"
	"github.com/spinwright/spinwright/internal/test/testkit"
	"github.com/spinwright/spinwright/tas"
)

func must[T any](v T, err error) T {
	check(err)
	return v
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func tempPath(t testing.TB) string { return filepath.Join(t.TempDir(), "region") }

func attach(t testing.TB, path string) *Region {
	r := must(Open(path, 1<<20))
	t.Cleanup(func() { r.Close() })
	return r
}

func briefly(t *testing.T) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), 3*checkInterval)
	t.Cleanup(cancel)
	return ctx
}

func is(t *testing.T, err, want error) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Errorf("got %v, want %v", err, want)
	}
}

func TestObjects(t *testing.T) {
	path := tempPath(t)
	a, b := attach(t, path), attach(t, path)
	if mode := must(os.Stat(path)).Mode().Perm(); mode != 0o600 {
		t.Errorf("mode %v", mode)
	}
	copy(must(a.Bytes("text", 5)), "hello")
	x, y := must(a.Uint64("n")), must(b.Uint64("n"))
	x.Store(6)
	if string(must(b.Bytes("text", 5))) != "hello" || y.Add(1) != 7 || x.And(3) != 7 || y.Or(8) != 3 || x.Swap(1) != 11 || !y.CompareAndSwap(1, 2) || x.Load() != 2 {
		t.Error("the two Regions do not share")
	}
	for want, call := range map[string]func() error{
		"another type, a Bytes": func() error { _, err := b.Mutex("text"); return err },
		"another size":          func() error { _, err := b.Bytes("text", 6); return err },
		"full":                  func() error { _, err := b.Bytes("big", 1<<20); return err },
		"out of range":          func() error { _, err := b.Bytes("negative", -1); return err },
		"1 to 108":              func() error { _, err := b.RWMutex(strings.Repeat("n", 109)); return err },
		"a size of 0":           func() error { _, err := b.Sender("q", 0); return err },
	} {
		testkit.ErrorHas(t, call(), want)
	}
}

func TestBadFilesAreLeftAlone(t *testing.T) {
	good := string(must(os.ReadFile("testdata/v1.region")))
	flip := func(at int) string { return good[:at] + string([]byte{good[at] ^ 4}) + good[at+1:] }
	files := map[string]string{
		"my notes": "not a Spinwright region", strings.Repeat("\x00", 9000): "not a Spinwright region",
		good[:20]: "truncated", good[:len(good)-1]: "truncated", flip(8): "newer", flip(firstEntry + 1): "damaged", flip(firstEntry + 20): "damaged",
	}
	for at := 12; at < headerSize; at++ {
		files[flip(at)] = "damaged"
	}
	for content, want := range files {
		path := tempPath(t)
		check(os.WriteFile(path, []byte(content), 0o644))
		_, err := Open(path, 4096)
		if testkit.ErrorHas(t, err, want, path); string(must(os.ReadFile(path))) != content {
			t.Errorf("a %s file was changed", want)
		}
	}
	_, err := Open(os.DevNull, 4096)
	testkit.ErrorHas(t, err, "not a regular file")
}

func TestOnlyOpenFinishesACreation(t *testing.T) {
	for _, content := range [][]byte{nil, header{version: 1, size: firstEntry + 4096}.encode(), header{version: version, size: firstEntry + 4096}.encode()} {
		path := tempPath(t)
		check(os.WriteFile(path, content, 0o600))
		_, err := Attach(path)
		if is(t, err, fs.ErrNotExist); !bytes.Equal(must(os.ReadFile(path)), content) {
			t.Error("Attach changed the file")
		}
		must(attach(t, path).Bytes("b", 2000))[1999] = 1
	}
}

func copyOfSample(t *testing.T, name string) string {
	path := tempPath(t)
	check(os.WriteFile(path, must(os.ReadFile("testdata/"+name)), 0o600))
	return path
}

// Each sample was left by a process that died holding the mutex, with two messages sent.
func checkSample(t *testing.T, path string) (*Region, *Receiver) {
	r := attach(t, path)
	rc := must(r.Receiver("queue", 128))
	if string(must(r.Bytes("text", 5))) != "hello" || must(r.Uint64("n")).Load() != 1<<40 || !must(must(r.Mutex("mutex")).Lock()) ||
		must(must(r.RWMutex("rw")).Lock()) || string(must(rc.Receive(t.Context(), nil))) != "one" || len(must(rc.Receive(t.Context(), nil))) != 70 {
		t.Error("the sample reads wrong")
	}
	_, err := rc.Receive(t.Context(), nil)
	is(t, err, ErrPeerDied)
	if r.mem[8] != version {
		t.Error("an older release would not refuse it")
	}
	return r, rc
}

func TestVersion1Sample(t *testing.T) { checkSample(t, copyOfSample(t, "v1.region")) }

// It also has free space, and a message from a later sender.
func TestVersion2Sample(t *testing.T) {
	r, rc := checkSample(t, copyOfSample(t, "v2.region"))
	if got := must(rc.Receive(t.Context(), nil)); string(got) != "later" || len(r.dir.free) != 1 {
		t.Errorf("%q, and %v are free", got, r.dir.free)
	}
}

func TestAnUpgradeThatWasKilledLosesNothing(t *testing.T) {
	path := copyOfSample(t, "v1.region")
	old := must(os.ReadFile(path))
	check(attach(t, path).Close())
	halfWay := append(old[:firstEntry], must(os.ReadFile(path))[firstEntry:]...) // all but the header
	check(os.WriteFile(path, halfWay, 0o600))
	checkSample(t, path)
}

func TestNoUpgradeUnderAnOlderRelease(t *testing.T) {
	path := copyOfSample(t, "v1.region")
	before := must(os.ReadFile(path))
	older := spawn(t, "older", path, nil)
	_, err := Attach(path)
	if testkit.ErrorHas(t, err, "version 1", "older release"); !errors.Is(err, ErrInUse) || !bytes.Equal(must(os.ReadFile(path)), before) {
		t.Errorf("%v, or the file has changed", err)
	}
	older.kill(t)
	checkSample(t, path)
}

func FuzzRegion(f *testing.F) {
	testkit.MinimiseBriefly(f)
	good := must(os.ReadFile("testdata/v1.region"))
	f.Add(good[:headerSize], []byte{}, good[firstEntry:firstEntry+1024])
	pending := append([]byte{0, 0, 0, 0, 1, 0, 0, 1, 0, firstEntry >> 8, 0, 0, 0, 0, 0, 0}, good[firstEntry+4:firstEntry+align]...)
	f.Add(good[:headerSize], pending, make([]byte, 1024))
	f.Fuzz(func(t *testing.T, head, journal, body []byte) {
		if h, err := parseHeader(head, 1<<20); err == nil && !bytes.HasPrefix(head, h.encode()) {
			t.Fatal("a header was accepted that we would not write")
		}
		d := directory{mem: append(make([]byte, firstEntry, firstEntry+len(body)), body[:len(body)&^(align-1)]...)}
		copy(d.mem[journalAt:firstEntry], journal)
		if d.refresh() != nil {
			return
		}
		for _, o := range d.objects {
			if o.extent().end > len(d.mem) {
				t.Fatalf("%+v leads outside the mapping", o)
			}
			release(d.mem, o, 1, endDied)
			check(d.remove(o))
		}
		if _, err := d.find(object{name: "new", kind: kindMutex}); err != nil && !errors.Is(err, ErrFull) {
			t.Fatal(err)
		}
	})
}

type locker interface {
	Lock() (bool, error)
	LockContext(context.Context) (bool, error)
	TryLock() (ok, dirty bool, err error)
	MarkClean()
	Unlock() error
}

var lockers = map[string]func(*Region) locker{
	"Mutex":   func(r *Region) locker { return must(r.Mutex("Mutex")) },
	"RWMutex": func(r *Region) locker { return must(r.RWMutex("RWMutex")) },
}

func TestLockers(t *testing.T) {
	for name, get := range lockers {
		t.Run(name, func(t *testing.T) {
			path := tempPath(t)
			first, second := attach(t, path), attach(t, path)
			locks, count := []locker{get(first), get(second)}, 0
			calls := testkit.Hammer(t, 6, 2000, func(id int) {
				must(locks[id%2].Lock())
				n := count
				if n%64 == 0 {
					runtime.Gosched()
				}
				count = n + 1
				check(locks[id%2].Unlock())
			})
			if count != calls {
				t.Errorf("%d of %d increments arrived", count, calls)
			}
			a, b := locks[0], locks[1]
			testkit.NoAllocs(t, func() { must(a.Lock()); check(a.Unlock()) })
			must(a.Lock())
			_, err := b.LockContext(briefly(t))
			is(t, err, context.DeadlineExceeded)
			testkit.ErrorHas(t, b.Unlock(), "unlocked")

			data := must(first.Bytes("b", 1))
			data[0] = 1
			closed := make(chan error)
			time.AfterFunc(checkInterval, func() { closed <- first.Close() })
			testkit.Parallel(t, 5, func(int) { _, err := a.Lock(); is(t, err, ErrClosed) })
			check(<-closed) // the waiters leave before Close has returned, and an Unlock could still get through
			is(t, a.Unlock(), ErrClosed)
			if data[0] = 2; must(second.Bytes("b", 1))[0] != 1 {
				t.Error("a slice is still shared after Close")
			}
			for round, want := range []bool{true, true, false} {
				if must(b.Lock()) != want {
					t.Errorf("round %d: dirty is not %v", round, want)
				}
				if round == 1 {
					b.MarkClean()
				}
				check(b.Unlock())
				b.MarkClean() // not held, so it does nothing
			}
		})
	}
}

func TestReaders(t *testing.T) {
	path := tempPath(t)
	locks := []*RWMutex{must(attach(t, path).RWMutex("rw")), must(attach(t, path).RWMutex("rw"))}
	a, b := locks[0], locks[1]
	testkit.ErrorHas(t, a.RUnlock(), "unlocked")
	must(a.RLock())
	if ok, _, _ := b.TryLock(); ok || must(b.RLock()) || b.RUnlock() != nil {
		t.Fatal("readers must share, and keep writers out")
	}
	_, err := b.LockContext(briefly(t))
	is(t, err, context.DeadlineExceeded)
	if ok, _, _ := b.TryRLock(); !ok || errors.Join(a.RUnlock(), b.RUnlock()) != nil {
		t.Fatal("a cancelled writer kept readers out")
	}
	var pair [2]int
	testkit.Hammer(t, 6, 5000, func(id int) {
		if l := locks[id%2]; id < 2 {
			must(l.Lock())
			pair[0]++
			runtime.Gosched()
			pair[1]++
			check(l.Unlock())
		} else if must(l.RLock()); pair[0] != pair[1] || l.RUnlock() != nil {
			t.Error("a reader was in with a writer")
		}
	})
}

func TestWaitersShareAThread(t *testing.T) {
	m, n := must(attach(t, tempPath(t)).Mutex("m")), testkit.Scale(10_000)
	before := pprof.Lookup("threadcreate").Count()
	must(m.Lock())
	var arrived atomic.Int32
	testkit.Parallel(t, n, func(int) {
		if int(arrived.Add(1)) == n {
			time.Sleep(5 * checkInterval)
			check(m.Unlock())
		}
		must(m.Lock())
		check(m.Unlock())
	})
	if made := pprof.Lookup("threadcreate").Count() - before; made > 20+runtime.GOMAXPROCS(0) {
		t.Errorf("%d threads were made", made)
	}
}

func TestAttachmentLimit(t *testing.T) {
	if testing.Short() || race.Enabled {
		t.Skip("slow")
	}
	path := tempPath(t)
	for range MaxAttached - 1 {
		attach(t, path)
	}
	last := attach(t, path)
	must(must(last.RWMutex("rw")).RLock())
	_, err := Open(path, 1)
	testkit.ErrorHas(t, err, "limit of 1024")
	check(last.Close())
	must(must(attach(t, path).RWMutex("rw")).Lock())
}

func queue(t *testing.T, size int) (*Sender, *Receiver, *Region) {
	path := tempPath(t)
	r := attach(t, path)
	return must(attach(t, path).Sender("q", size)), must(r.Receiver("q", size)), r
}

func TestQueueCarriesAnyLength(t *testing.T) {
	s, rc, r := queue(t, 100)
	_, err := r.Sender("q", 100)
	testkit.ErrorHas(t, err, "already has a Sender")
	_, err = r.Receiver("q", 100)
	testkit.ErrorHas(t, err, "Receiver")
	// Start just short of where the positions wrap.
	for _, e := range []*end{&s.end, &rc.end} {
		e.pos, e.peer = 1<<32-1000, 1<<32-1000
		e.shared.pos[e.side].Store(e.pos)
	}
	testkit.Parallel(t, 2, func(id int) {
		for n := range 400 {
			if msg := bytes.Repeat([]byte{byte(n)}, n); id == 0 {
				check(s.Send(t.Context(), msg))
			} else if got := must(rc.Receive(t.Context(), make([]byte, 3))); !bytes.Equal(got, msg) {
				t.Errorf("message %d is %v", n, got)
			}
		}
	})
	buf := make([]byte, 64)
	testkit.NoAllocs(t, func() { check(s.Send(t.Context(), buf)); must(rc.Receive(t.Context(), buf)) })
	check(errors.Join(s.Send(t.Context(), nil), s.Close()))
	must(rc.Receive(t.Context(), nil))
	_, err = rc.Receive(t.Context(), nil)
	is(t, err, io.EOF)
	is(t, s.Send(t.Context(), nil), ErrClosed)

	check(rc.Close())
	s, rc = must(r.Sender("q", 100)), must(r.Receiver("q", 100))
	time.AfterFunc(checkInterval, func() { rc.Close() })
	is(t, s.Send(t.Context(), make([]byte, 1000)), ErrClosed)
}

func TestSendRacingTheRegionsClose(t *testing.T) {
	for round := range testkit.Scale(200) {
		s, rc, r := queue(t, 64<<(round%12))
		var sent, received atomic.Int32
		testkit.Parallel(t, 3, func(id int) {
			switch id {
			case 0:
				for s.Send(t.Context(), make([]byte, 64)) == nil {
					sent.Add(1)
				}
			case 1:
				for sent.Load() == 0 {
					runtime.Gosched()
				}
				check(s.end.region.Close())
			default:
				for _, err := rc.Receive(t.Context(), nil); err == nil; _, err = rc.Receive(t.Context(), nil) {
					received.Add(1)
				}
			}
		})
		if check(r.Close()); sent.Load() != received.Load() {
			t.Fatalf("%d messages were sent, and %d received", sent.Load(), received.Load())
		}
	}
}

func TestCallersOfAnIdleQueueAreNotStuck(t *testing.T) {
	locktest.NeverStuck(t, tas.SetStuckHandler)
	_, rc, _ := queue(t, 64)
	ctx := briefly(t)
	testkit.Parallel(t, 3, func(int) {
		_, err := rc.Receive(ctx, nil)
		is(t, err, context.DeadlineExceeded)
	})
}

func TestCancellingInMidMessage(t *testing.T) {
	s, rc, _ := queue(t, 64)
	is(t, s.Send(briefly(t), make([]byte, 1000)), context.DeadlineExceeded)
	_, err := rc.Receive(briefly(t), nil)
	is(t, err, context.DeadlineExceeded)

	// Both sides give up at random. Exactly the messages whose Send returned nil arrive.
	var sent, received []string
	testkit.Parallel(t, 2, func(id int) {
		rng := rand.New(rand.NewPCG(4, uint64(id)))
		for i, err := 0, error(nil); !errors.Is(err, io.EOF); i++ {
			ctx, cancel := context.WithTimeout(t.Context(), time.Duration(rng.IntN(100))*time.Microsecond)
			if msg := []byte(strings.Repeat(fmt.Sprint(i, " "), 1+rng.IntN(400))); id == 1 {
				if msg, err = rc.Receive(ctx, msg); err == nil {
					received = append(received, string(msg))
				}
			} else if len(sent) == 20 || i == 300 {
				check(s.Send(t.Context(), msg))
				sent, err = append(sent, string(msg)), errors.Join(s.Close(), io.EOF)
			} else if s.Send(ctx, msg) == nil {
				sent = append(sent, string(msg))
			}
			cancel()
		}
	})
	if !slices.Equal(sent, received) {
		t.Errorf("%d messages were sent, and %d others received", len(sent), len(received))
	}
}

func TestDamagedQueueIsAnError(t *testing.T) {
	for _, name := range slices.Sorted(maps.Keys(queueDamage)) {
		s, rc, _ := queue(t, 64)
		check(s.Send(t.Context(), []byte("hi")))
		queueDamage[name](&s.end)
		_, err := rc.Receive(t.Context(), nil)
		testkit.ErrorHas(t, err, "damaged")
	}
}

var queueDamage = map[string]func(*end){
	"length":   func(e *end) { *e.header(0) |= 1 << 20 },
	"flags":    func(e *end) { *e.header(0) &^= firstFrame },
	"position": func(e *end) { e.shared.pos[sending].Store(1 << 20) },
}
