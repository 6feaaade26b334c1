package rcu

import (
	"math/rand/v2"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
	"weak"

	"github.com/spinwright/spinwright/internal/sys/race"
	"github.com/spinwright/spinwright/internal/test/locktest"
	"github.com/spinwright/spinwright/internal/test/testkit"
	"github.com/spinwright/spinwright/internal/wait/lockdebug"
)

// Each Ref is taken on a goroutine of its own, so that they are in several shards, and is released on this one.
func TestEachVersionIsReleasedByItsLastReader(t *testing.T) {
	for seed := range uint64(20) {
		rng := rand.New(rand.NewPCG(seed, 1))
		var v Value[int]
		var refs []Ref[int]
		var released []int
		current, readers := 0, map[int]int{}
		for range 200 {
			touched := current
			switch released = nil; rng.IntN(4) {
			case 0:
				current++
				v.Replace(current, func(old int) { released = append(released, old) })
			case 1:
				locktest.Elsewhere(func() { refs = append(refs, v.Acquire()) })
				readers[current]++
				if got := refs[len(refs)-1].Get(); got != current {
					t.Fatalf("seed %d: got version %d of %d", seed, got, current)
				}
			default:
				if len(refs) > 0 {
					i := rng.IntN(len(refs))
					touched = refs[i].Get()
					refs[i].Release()
					refs = slices.Delete(refs, i, i+1)
					readers[touched]--
				}
			}
			var want []int
			if touched != 0 && touched != current && readers[touched] == 0 {
				want = []int{touched}
			}
			if !slices.Equal(released, want) {
				t.Fatalf("seed %d: released %v, want %v", seed, released, want)
			}
		}
	}
}

func TestNoReaderSeesARelease(t *testing.T) {
	type file struct{ closes int } // plain, for the race detector
	var v Value[*file]
	var open atomic.Int64
	closeFile := func(f *file) {
		if f.closes++; f.closes != 1 {
			t.Error("closed twice")
		}
		open.Add(-1)
	}
	v.Replace(new(file), closeFile)
	testkit.Hammer(t, 6, 3000, func(id int) {
		switch id {
		case 0:
			open.Add(1)
			v.Replace(new(file), closeFile)
		case 1:
			open.Add(1)
			closeFile(v.Swap(new(file)))
		default:
			outer, inner := v.Acquire(), v.Acquire()
			if rand.IntN(64) == 0 {
				runtime.Gosched()
			}
			if outer.Get().closes+inner.Get().closes != 0 {
				t.Error("read after its release")
			}
			outer.Release()
			inner.Release()
		}
	})
	if open.Load() != 0 {
		t.Errorf("%d versions were never released", open.Load())
	}
}

func TestSwapWaitsForTheReadersOfItsVersionAlone(t *testing.T) {
	var v Value[string]
	var old string
	ofZero := v.Acquire()
	first := locktest.Begin(func() { v.Swap("a") })
	ofA := v.Acquire()
	second := locktest.Begin(func() { old = v.Swap("b") })
	ofB := v.Acquire()
	if first() || second() || ofZero.Get()+ofA.Get()+ofB.Get() != "ab" {
		t.Fatal("a Swap did not wait, or did not publish at once")
	}
	if ofA.Release(); first() || !second() || old != "a" {
		t.Errorf("finished: %v and %v, with %q", first(), second(), old)
	}
	if ofZero.Release(); !first() {
		t.Error("Swap waits for a later version")
	}
	if new(Value[string]).Swap("a") != "" {
		t.Error("a new Value holds something")
	}
}

func TestReleaseMayUseTheValueOrPanic(t *testing.T) {
	var v Value[int]
	v.Replace(1, nil)
	ref := v.Acquire()
	v.Replace(2, func(old int) { v.Replace(10*old, func(int) { panic("mine") }) })
	testkit.Panics(t, "mine", ref.Release)
	if got := v.Swap(0); got != 10 {
		t.Error(got)
	}
}

func TestSecondRelease(t *testing.T) {
	if !race.Enabled && !lockdebug.On {
		t.Skip("only builds for testing catch it")
	}
	var v Value[int]
	ref := v.Acquire()
	twin := ref
	ref.Release()
	other := v.Acquire() // which takes over its counter
	testkit.Panics(t, "second Release", twin.Release)
	testkit.Panics(t, "Get after Release", func() { twin.Get() })
	other.Release()
	if swapped := locktest.Begin(func() { v.Swap(1) }); !swapped() {
		t.Error("the surplus was counted")
	}
}

func TestReadingAllocatesNothingAndOldVersionsGo(t *testing.T) {
	var v Value[*[64]byte]
	v.Replace(new([64]byte), nil)
	testkit.NoAllocs(t, func() { v.Acquire().Release() })
	old := weak.Make(v.Swap(nil))
	if runtime.GC(); old.Value() != nil {
		t.Error("the old version is still reachable")
	}
	runtime.KeepAlive(&v)
}

func TestSwapInABubble(t *testing.T) {
	var v Value[int]
	synctest.Test(t, func(t *testing.T) {
		began, ref := time.Now(), v.Acquire()
		time.AfterFunc(time.Hour, ref.Release)
		if v.Swap(1); time.Since(began) != time.Hour {
			t.Errorf("waited for %v", time.Since(began))
		}
	})
	var asleep atomic.Bool
	var outsider sync.WaitGroup
	ref := v.Acquire()
	outsider.Go(func() {
		for !asleep.Load() {
			runtime.Gosched()
		}
		ref.Release()
	})
	synctest.Test(t, func(t *testing.T) {
		time.AfterFunc(time.Second, func() { asleep.Store(true) })
		if old := v.Swap(2); old != 1 || !asleep.Load() {
			t.Errorf("got %d, before the reader had left", old)
		}
	})
	outsider.Wait()
}
