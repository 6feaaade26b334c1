//go:build unix

package shm

import (
	"bufio"
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"flag"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/spinwright/spinwright/internal/test/testkit"
)

var kills = flag.Int("kills", 100, "how many processes TestRandomKills kills")

// TestMain plays a role in a region, if it was started for that.
func TestMain(m *testing.M) {
	role, path, ok := strings.Cut(os.Getenv("SHM_TEST_ROLE"), ":")
	if !ok {
		os.Exit(m.Run())
	}
	go func() { _, _ = io.Copy(io.Discard, os.Stdin); os.Exit(0) }() // the test has gone
	if role == "create" {
		fmt.Println("ready")
		for i := 0; ; i++ {
			r := must(Open(fmt.Sprint(path, i), 1<<16))
			for j := range 20 {
				must(r.Bytes(fmt.Sprint(j), j))
			}
			check(r.Close())
		}
	}
	if role == "open" {
		fmt.Println("ready")
		openObjects(path, func() bool { return true })
	}
	if role == "older" { // which has a slot, and leaves the version as it is
		f := must(openLockable(path, 0))
		must(f.tryLockSlot(MaxAttached))
		fmt.Println("ready")
		time.Sleep(time.Hour)
		check(f.close())
	}
	r := must(Open(path, 1<<20))
	step := func() { time.Sleep(time.Second) }
	switch role {
	case "hold":
		for _, get := range lockers {
			must(get(r).Lock())
		}
	case "read":
		must(must(r.RWMutex("RWMutex")).RLock())
	case "wait":
		step = func() { must(must(r.Mutex("Mutex")).Lock()) }
	case "churn":
		rng := rand.New(rand.NewPCG(uint64(os.Getpid()), 0))
		step = func() { churn(r, rng) }
	case "lock":
		step = func() { visit(r) }
	case "send":
		s, n := must(r.Sender("q", 256)), 0
		step = func() { check(s.Send(context.Background(), numbered(n))); n++ }
	case "receive":
		rc, n := must(r.Receiver("q", 256)), 0
		step = func() { expectMessage(must(rc.Receive(context.Background(), nil)), n); n++ }
	}
	for fmt.Println("ready"); ; {
		step()
	}
}

func numbered(n int) []byte { return bytes.Repeat([]byte{byte(n)}, n*41%700) }

func expectMessage(got []byte, n int) {
	if !bytes.Equal(got, numbered(n)) {
		panic(fmt.Sprint("message ", n, " is damaged"))
	}
}

// visit goes through every lock once. Under a lock that is not dirty, its data must be at rest.
func visit(r *Region) {
	for name, get := range lockers {
		l, data := get(r), must(r.Bytes(name+" data", 8))
		if must(l.Lock()) {
			clear(data)
			l.MarkClean()
		}
		for range 300 {
			for _, step := range [][2]uint64{{0, uint64(r.slot)}, {uint64(r.slot), 0}} {
				if binary.NativeEndian.Uint64(data) != step[0] {
					panic("two holders, or a death that was not reported")
				}
				binary.NativeEndian.PutUint64(data, step[1])
				_ = r.closed.Load() // keeps the compiler from merging the stores
			}
		}
		check(l.Unlock())
	}
	rw, data := must(r.RWMutex("RWMutex")), must(r.Bytes("RWMutex data", 8))
	if !must(rw.RLock()) && binary.NativeEndian.Uint64(data) != 0 {
		panic("a reader is in with a writer")
	}
	check(rw.RUnlock())
}

type child struct {
	*exec.Cmd
	stderr bytes.Buffer
}

func spawn(t testing.TB, role, path string, attr *syscall.SysProcAttr) *child {
	c := &child{Cmd: testkit.Self(t, []string{"SHM_TEST_ROLE=" + role + ":" + path})}
	c.Stderr, c.SysProcAttr = &c.stderr, attr
	must(c.StdinPipe())
	out := must(c.StdoutPipe())
	if err := c.Start(); err != nil && attr != nil {
		t.Skip(err)
	}
	t.Cleanup(func() { c.kill(t) })
	if line, _ := bufio.NewReader(out).ReadString('\n'); line != "ready\n" {
		t.Fatalf("the %s process did not start", role)
	}
	return c
}

func (c *child) kill(t testing.TB) {
	if c.ProcessState == nil {
		_ = c.Process.Kill()
		if _ = c.Wait(); c.stderr.Len() > 0 {
			t.Error(c.stderr.String())
		}
	}
}

func deadHolder(t *testing.T, attr *syscall.SysProcAttr) {
	path := tempPath(t)
	r, holder := attach(t, path), spawn(t, "hold", path, attr)
	check(holder.Process.Signal(syscall.SIGSTOP))
	for name, get := range lockers {
		_, err := get(r).LockContext(briefly(t))
		if ok, _, _ := get(r).TryLock(); ok || err == nil {
			t.Fatalf("%s was taken from a holder that is only stopped", name)
		}
	}
	time.AfterFunc(checkInterval, func() { _ = holder.Process.Kill() }) // and not reaped
	testkit.Parallel(t, 2, func(id int) {
		if id == 0 && !must(must(r.Mutex("Mutex")).Lock()) || id == 1 && !must(must(r.RWMutex("RWMutex")).RLock()) {
			t.Error("the lock is not dirty")
		}
	})
}

func TestDeadHolder(t *testing.T) { deadHolder(t, nil) }

func TestDeadReaderLeavesItClean(t *testing.T) {
	path := tempPath(t)
	rw := must(attach(t, path).RWMutex("RWMutex"))
	spawn(t, "read", path, nil).kill(t)
	testkit.Parallel(t, 1, func(int) {
		if must(rw.Lock()) || rw.Unlock() != nil {
			t.Error("the lock is dirty")
		}
	})
	spawn(t, "read", path, nil).kill(t)
	if ok, dirty, err := rw.TryLock(); !ok || dirty || err != nil {
		t.Errorf("TryLock = %v, %v, %v", ok, dirty, err)
	}
}

// Each caller gives up before a waiter's first look at the holder is due, or even before it begins.
func TestShortDeadlinesReapTheDead(t *testing.T) {
	type lockFunc func(context.Context) (bool, error)
	for name, c := range map[string]struct {
		role string
		lock func(*Region) lockFunc
	}{
		"mutex":               {"hold", func(r *Region) lockFunc { return must(r.Mutex("Mutex")).LockContext }},
		"writer after writer": {"hold", func(r *Region) lockFunc { return must(r.RWMutex("RWMutex")).LockContext }},
		"reader after writer": {"hold", func(r *Region) lockFunc { return must(r.RWMutex("RWMutex")).RLockContext }},
		"writer after reader": {"read", func(r *Region) lockFunc { return must(r.RWMutex("RWMutex")).LockContext }},
	} {
		for _, deadline := range []time.Duration{0, 20 * time.Microsecond, time.Millisecond} {
			path := tempPath(t)
			r := attach(t, path)
			lock := c.lock(r)
			if c.role == "read" {
				must(must(r.RWMutex("RWMutex")).RLock()) // a live reader must not hide the dead one
			}
			spawn(t, c.role, path, nil).kill(t)
			ctx, cancel := context.WithTimeout(t.Context(), deadline)
			_, _ = lock(ctx)
			cancel()
			o := slices.Collect(maps.Values(r.opened))[0]
			if lockAt(r.mem, o).word.Load()&ownerMask == 2 || o.kind == kindRWMutex && view[sharedRW](r.mem, o.offset).count(2).Load() != 0 {
				t.Errorf("%s, in %v: the dead process was not reaped", name, deadline)
			}
		}
	}
}

// openObjects has two goroutines lock the directories of two regions, over and over.
func openObjects(path string, more func() bool) {
	var wg sync.WaitGroup
	for _, name := range []string{"a", "b"} {
		r := must(Open(path+name, 4096))
		wg.Go(func() {
			for more() {
				must(r.Mutex("m"))
			}
			check(r.Close())
		})
	}
	wg.Wait()
}

// With POSIX locks, each process waits for one file while it holds the other, and the kernel calls that a deadlock.
func TestTwoRegionsInTwoProcesses(t *testing.T) {
	path := tempPath(t)
	spawn(t, "open", path, nil)
	var calls atomic.Int32
	openObjects(path, func() bool { return calls.Add(1) < 20_000 })
}

// A successor in the dead holder's slot must not pass for it.
func TestSlotReuse(t *testing.T) {
	path := tempPath(t)
	m := must(attach(t, path).Mutex("Mutex"))
	spawn(t, "hold", path, nil).kill(t)
	if successor := attach(t, path); successor.slot != 2 {
		t.Fatalf("it took slot %d", successor.slot)
	}
	if ok, dirty, err := m.TryLock(); !ok || !dirty || err != nil {
		t.Errorf("TryLock = %v, %v, %v", ok, dirty, err)
	}
}

func TestRandomKills(t *testing.T) {
	path, rng := tempPath(t), rand.New(rand.NewPCG(8, 8))
	r := attach(t, path)
	crowd := []*child{spawn(t, "lock", path, nil), spawn(t, "lock", path, nil), spawn(t, "lock", path, nil)}
	for round := range testkit.Scale(*kills) {
		ctx, cancel := context.WithTimeout(t.Context(), testkit.Patience)
		moment, err := time.Duration(rng.IntN(3000))*time.Microsecond, error(nil)
		killSoon := func(c *child) *child { time.AfterFunc(moment, func() { _ = c.Process.Kill() }); return c }
		switch round % 4 {
		case 0:
			rc := must(r.Receiver("q", 256))
			c := killSoon(spawn(t, "send", path, nil))
			for n, msg := 0, []byte(nil); err == nil; n++ {
				if msg, err = rc.Receive(ctx, msg); err == nil {
					expectMessage(msg, n)
				}
			}
			is(t, errors.Join(err, rc.Close()), ErrPeerDied)
			c.kill(t)
			check(r.Remove("q"))
		case 1:
			s := must(r.Sender("q", 256))
			c := killSoon(spawn(t, "receive", path, nil))
			for n := 0; err == nil; n++ {
				err = s.Send(ctx, numbered(n))
			}
			is(t, errors.Join(err, s.Close()), ErrPeerDied)
			c.kill(t)
			check(r.Remove("q"))
		default:
			time.Sleep(moment)
			victim := rng.IntN(len(crowd))
			crowd[victim].kill(t)
			testkit.Parallel(t, 1, func(int) { visit(r) })
			crowd[victim] = spawn(t, "lock", path, nil)
		}
		cancel()
	}
}

func TestKilledCreators(t *testing.T) {
	rng := rand.New(rand.NewPCG(6, 6))
	for range testkit.Scale(10) {
		path := tempPath(t)
		for _, c := range []*child{spawn(t, "create", path, nil), spawn(t, "create", path, nil), spawn(t, "create", path, nil)} {
			time.Sleep(time.Duration(rng.IntN(2000)) * time.Microsecond)
			c.kill(t)
		}
		for i := 0; ; i++ {
			if _, err := os.Stat(fmt.Sprint(path, i)); err != nil {
				break
			}
			r := must(Open(fmt.Sprint(path, i), 1<<16))
			for j := range 20 {
				must(r.Bytes(fmt.Sprint(j), j))
			}
			if n := len(r.dir.objects); r.Close() != nil || n != 20 {
				t.Fatalf("%d objects", n)
			}
		}
	}
}

func BenchmarkRecoveryAfterDeath(b *testing.B) {
	path := tempPath(b)
	m := must(attach(b, path).Mutex("Mutex"))
	var took []time.Duration
	for b.Loop() {
		holder, killed := spawn(b, "hold", path, nil), make(chan time.Time, 1)
		time.AfterFunc(rand.N(2*checkInterval), func() { killed <- time.Now(); holder.kill(b); close(killed) })
		must(m.Lock())
		took = append(took, time.Since(<-killed))
		<-killed
		check(m.Unlock())
	}
	b.ReportMetric(slices.Max(took).Seconds()*1e3, "max-ms")
}
