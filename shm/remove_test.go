//go:build unix

package shm

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/spinwright/spinwright/internal/test/testkit"
)

func TestRemoveRefusesWhatIsInUse(t *testing.T) {
	for name, open := range map[string]func(*Region){
		"Mutex":    func(r *Region) { must(must(r.Mutex("x")).Lock()) },
		"RWMutex":  func(r *Region) { must(must(r.RWMutex("x")).RLock()) },
		"Uint64":   func(r *Region) { must(r.Uint64("x")).Store(1) },
		"Bytes":    func(r *Region) { must(r.Bytes("x", 0)) },
		"Sender":   func(r *Region) { must(r.Sender("x", 64)) },
		"Receiver": func(r *Region) { must(r.Receiver("x", 64)) },
	} {
		t.Run(name, func(t *testing.T) {
			path := tempPath(t)
			remover := attach(t, path)
			for _, leave := range []func(*Region){die, func(r *Region) { check(r.Close()) }} {
				user := attach(t, path)
				must(user.Mutex("neighbour"))
				open(user)
				is(t, user.Remove("x"), ErrInUse)
				is(t, remover.Remove("x"), ErrInUse)
				leave(user)
				check(remover.Remove("x"))
				is(t, remover.Remove("x"), fs.ErrNotExist)
			}
			if must(must(remover.RWMutex("x")).Lock()) {
				t.Error("the name's next object is dirty")
			}
			check(remover.Close())
			is(t, remover.Remove("x"), ErrClosed)
		})
	}
}

func TestAClosedEndNeverTouchesItsOldSpace(t *testing.T) {
	r := attach(t, tempPath(t))
	s, rc := must(r.Sender("q", 64)), must(r.Receiver("q", 64))
	check(s.Close())
	is(t, r.Remove("q"), ErrInUse)
	check(errors.Join(rc.Close(), r.Remove("q")))
	other := attach(t, r.path)
	data, ones := must(other.Bytes("b", 512)), bytes.Repeat([]byte{1}, 512)
	copy(data, ones)
	_, err := rc.Receive(t.Context(), nil)
	for _, err := range []error{err, s.Send(t.Context(), nil), s.Close(), rc.Close()} {
		is(t, err, ErrClosed)
	}
	if check(r.Close()); !bytes.Equal(data, ones) {
		t.Error("another object has changed")
	}
}

// Objects of many sizes come and go, through two Regions that stay and one for each creation.
func TestFreedSpaceIsUsedAgain(t *testing.T) {
	const size = 16 << 10
	rng, path := rand.New(rand.NewPCG(1, 1)), tempPath(t)
	removers := []*Region{must(Open(path, size)), must(Open(path, size))}
	sizes, refusals := map[string]int{}, 0
	for range testkit.Scale(2000) {
		name := fmt.Sprint(rng.IntN(30))
		n, exists := sizes[name]
		r, want := must(Attach(path)), []byte(name)[0]
		if !exists {
			n, want = rng.IntN(1<<rng.IntN(13)), 0
		}
		data, err := r.Bytes(name, n)
		if errors.Is(err, ErrFull) {
			refusals++
		} else if check(err); bytes.Count(data, []byte{want}) != n {
			t.Fatalf("%s has %v", name, data)
		} else {
			copy(data, bytes.Repeat([]byte(name)[:1], n))
			sizes[name] = n
		}
		if check(r.Close()); exists {
			check(removers[rng.IntN(2)].Remove(name))
			delete(sizes, name)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(sizes)) {
		check(removers[0].Remove(name))
	}
	must(removers[1].Bytes("all", size-align))
	if errors.Join(removers[0].Close(), removers[1].Close()) != nil || refusals == 0 && !testing.Short() {
		t.Error("the region was never full")
	}
}

// churn makes or removes a queue. It leaves messages in those that it makes.
func churn(r *Region, rng *rand.Rand) {
	n := rng.IntN(8)
	name := fmt.Sprint("churn", n)
	err := r.Remove(name)
	if errors.Is(err, fs.ErrNotExist) {
		var s *Sender
		if s, err = r.Sender(name, 64<<n); err == nil {
			_ = s.Send(withoutWaiting(), bytes.Repeat([]byte{0xff}, 64<<n-frameHeader))
			err = s.Close()
		}
	}
	if !errors.Is(err, ErrInUse) {
		check(err)
	}
}

func TestKilledRemovers(t *testing.T) {
	path, rng := tempPath(t), rand.New(rand.NewPCG(7, 7))
	r := attach(t, path)
	var bystanders [][]byte
	for round := range testkit.Scale(*kills) / 2 {
		children := []*child{spawn(t, "churn", path, nil), spawn(t, "churn", path, nil)}
		for _, c := range children {
			time.Sleep(time.Duration(rng.IntN(1000)) * time.Microsecond)
			c.kill(t)
		}
		data := must(r.Bytes(fmt.Sprint(round), 100))
		if bytes.Count(data, []byte{0}) != len(data) {
			t.Fatal("a new object is not zeros")
		}
		copy(data, bytes.Repeat([]byte{1}, len(data)))
		bystanders = append(bystanders, data)
	}
	if all := slices.Concat(bystanders...); bytes.Count(all, []byte{1}) != len(all) {
		t.Error("an object has changed")
	}
	check(r.Close())
	r = attach(t, path)
	for _, name := range slices.Collect(maps.Keys(r.dir.objects)) {
		check(r.Remove(name))
	}
	must(r.Bytes("all", 1<<20-align))
}

// A remover has died with any part of its new entry written.
func TestATornEntryIsFinished(t *testing.T) {
	for written := range align - 4 {
		path := tempPath(t)
		r := attach(t, path)
		check(must(r.Sender("q", 64)).Close())
		must(r.Bytes("after", 1))[0] = 7
		q, j := r.dir.objects["q"], r.dir.journal()
		j.changes.Add(1)
		j.offset, j.rest = [8]byte{1: firstEntry >> 8}, freeObject(q.extent()).encode()
		j.pending.Store(1)
		copy(view[entry](r.mem, firstEntry).rest[:written], j.rest[:])
		die(r)
		r = attach(t, path)
		if is(t, r.Remove("q"), fs.ErrNotExist); must(r.Bytes("after", 1))[0] != 7 || r.Close() != nil {
			t.Fatal("its neighbour has changed")
		}
	}
}
