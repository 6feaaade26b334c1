package queue

import (
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"runtime"
	"slices"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
	"unsafe"
	"weak"

	"github.com/spinwright/spinwright/internal/raw"
	"github.com/spinwright/spinwright/internal/sys/race"
	"github.com/spinwright/spinwright/internal/test/locktest"
	"github.com/spinwright/spinwright/internal/test/testkit"
	"github.com/spinwright/spinwright/tas"
)

func wantErr(t *testing.T, got, want error) {
	t.Helper()
	if !errors.Is(got, want) {
		t.Fatalf("got %v, want %v", got, want)
	}
}

// The counts start just short of where they wrap round.
func TestAgainstASlice(t *testing.T) {
	for seed := range uint64(50) {
		rng := rand.New(rand.NewPCG(seed, 1))
		q := NewBounded[int](1 + rng.IntN(9))
		q.send.moved, q.receive.moved = math.MaxUint32-100, math.MaxUint32-100
		var want []int
		for range 500 {
			batch := rng.Perm(rng.IntN(q.Cap() - len(want) + 1))
			got := make([]int, rng.IntN(12))
			switch rng.IntN(4) {
			case 0:
				item := rng.Int()
				if err := q.TrySend(item); len(want) == q.Cap() {
					wantErr(t, err, ErrFull)
				} else {
					testkit.Must(t, err)
					want = append(want, item)
				}
			case 1:
				n, err := q.SendBatch(t.Context(), batch)
				testkit.Must(t, err)
				want = append(want, batch[:n]...)
			case 2:
				if item, err := q.TryReceive(); len(want) == 0 {
					wantErr(t, err, ErrEmpty)
				} else if err != nil || item != want[0] {
					t.Fatalf("got %d, %v from %v", item, err, want)
				} else {
					want = want[1:]
				}
			case 3:
				if len(want) == 0 {
					continue
				}
				n, err := q.ReceiveBatch(t.Context(), got)
				if err != nil || n != min(len(got), len(want)) || !slices.Equal(got[:n], want[:n]) {
					t.Fatalf("got %v, %v from %v", got[:n], err, want)
				}
				want = want[n:]
			}
			if q.Len() != len(want) {
				t.Fatalf("Len is %d with %v", q.Len(), want)
			}
		}
	}
}

func TestClose(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		full, empty := NewBounded[int](2), NewBounded[int](2)
		errs := make(chan error, 20)
		go func() {
			n, err := full.SendBatch(t.Context(), []int{1, 2, 3})
			if errs <- err; n != 2 {
				t.Errorf("sent %d", n)
			}
		}()
		synctest.Wait()
		for range 9 {
			go func() { errs <- full.Send(t.Context(), 4) }()
			go func() { _, err := empty.Receive(t.Context()); errs <- err }()
		}
		go func() { _, err := empty.ReceiveBatch(t.Context(), make([]int, 2)); errs <- err }()
		synctest.Wait()
		for range 2 {
			full.Close()
			empty.Close()
		}
		for range cap(errs) {
			wantErr(t, <-errs, ErrClosed)
		}
		for want := 1; want <= 2; want++ {
			if got, err := full.Receive(t.Context()); got != want || err != nil {
				t.Errorf("got %d, %v", got, err)
			}
			wantErr(t, full.TrySend(5), ErrClosed)
		}
		_, err := full.TryReceive()
		wantErr(t, err, ErrClosed)
		_, err = full.SendBatch(t.Context(), nil)
		wantErr(t, err, ErrClosed)
	})
}

func TestContexts(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		q, start := NewBounded[int](2), time.Now()
		within := func(d time.Duration) context.Context {
			ctx, cancel := context.WithTimeout(t.Context(), d)
			t.Cleanup(cancel)
			return ctx
		}
		_, err := q.Receive(within(time.Hour))
		wantErr(t, err, context.DeadlineExceeded)
		wantErr(t, q.Send(within(0), 9), context.DeadlineExceeded)
		n, err := q.SendBatch(within(time.Hour), []int{1, 2, 3})
		wantErr(t, err, context.DeadlineExceeded)
		_, err = q.Receive(within(0))
		wantErr(t, err, context.DeadlineExceeded)
		_, err = q.ReceiveBatch(within(0), make([]int, 1))
		wantErr(t, err, context.DeadlineExceeded)
		if n != 2 || q.Len() != 2 || time.Since(start) != 2*time.Hour {
			t.Errorf("sent %d and kept %d, after %v", n, q.Len(), time.Since(start))
		}
	})
}

func TestSleepersAreServedInOrder(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		q := NewBounded[int](1)
		for item := range 6 {
			go func() { testkit.Must(t, q.Send(t.Context(), item)) }()
			synctest.Wait()
		}
		for want := range 6 {
			if got, err := q.Receive(t.Context()); got != want || err != nil {
				t.Errorf("got %d, %v, want %d", got, err, want)
			}
			synctest.Wait()
		}
	})
}

// With one CPU, a call that is running would always be first.
func TestNobodyOvertakesASleeper(t *testing.T) {
	locktest.Procs(t, 1)
	q := NewBounded[int](1)
	received := locktest.Begin(func() { _, _ = q.Receive(t.Context()) })
	testkit.Must(t, q.TrySend(1))
	_, err := q.TryReceive()
	wantErr(t, err, ErrEmpty)

	testkit.Must(t, q.TrySend(2))
	sent := locktest.Begin(func() { _ = q.Send(t.Context(), 3) })
	_, err = q.TryReceive()
	testkit.Must(t, err)
	wantErr(t, q.TrySend(4), ErrFull)
	if !received() || !sent() {
		t.Error("a sleeper was not woken")
	}
}

func TestADeadlockInItsBubbleIsReported(t *testing.T) {
	for name, wait := range map[string]func(*Bounded[int]){
		"Receive": func(q *Bounded[int]) { _, _ = q.Receive(context.Background()) },
		"Send":    func(q *Bounded[int]) { _, _ = q.SendBatch(context.Background(), []int{1, 2}) },
	} {
		t.Run(name, func(t *testing.T) {
			testkit.Panics(t, "deadlock", func() { synctest.Test(t, func(*testing.T) { wait(NewBounded[int](1)) }) })
		})
	}
}

// An item of a type of its own gives the first sleeper an empty pool, and an outsider's sleep then fills that.
func TestAQueueFromOutsideDoesNotBlockDurably(t *testing.T) {
	type item struct{ n int }
	q, asleep := NewBounded[item](1), make(chan bool)
	receive := func(t *testing.T) {
		ctx, cancel := context.WithCancel(t.Context())
		cancelled := locktest.Begin(func() { _, _ = q.Receive(ctx) })
		for cancel(); !cancelled(); {
			runtime.Gosched()
		}
		got := make(chan item)
		locktest.Begin(func() { it, _ := q.Receive(t.Context()); got <- it })
		if locktest.BlocksDurably("OutsideDoesNotBlockDurably.func1.2") {
			t.Error("it blocks durably")
		}
		asleep <- true
		if it := <-got; it.n != 7 {
			t.Errorf("got %v", it)
		}
	}
	go func() {
		for range asleep {
			_ = q.TrySend(item{7})
		}
	}()
	defer close(asleep)
	for range 2 {
		synctest.Test(t, receive)
		receive(t)
	}
}

func TestEverySendIsReceivedOnceAndInOrder(t *testing.T) {
	type item struct{ sender, number int }
	const eachEnd = 4
	for seed := range uint64(testkit.Scale(40)) {
		q := NewBounded[item]([]int{1, 2, 7, 64}[seed%4])
		var sent [eachEnd]int
		var received [eachEnd][eachEnd][]int // by receiver and sender
		var calls atomic.Int64
		testkit.Parallel(t, 2*eachEnd, func(id int) {
			rng := rand.New(rand.NewPCG(seed, uint64(id)))
			for err := error(nil); !errors.Is(err, ErrClosed); {
				if calls.Add(1) == 3000 {
					q.Close()
				}
				ctx, cancel := context.WithTimeout(t.Context(), time.Duration(rng.IntN(100))*time.Microsecond)
				if rng.IntN(2) == 0 && id%eachEnd == 0 {
					ctx = context.Background()
				}
				batch := make([]item, 1+rng.IntN(5))
				var n int
				if me := id % eachEnd; id < eachEnd {
					for i := range batch {
						batch[i] = item{me, sent[me] + i}
					}
					n, err = sendSomehow(ctx, q, batch, rng.IntN(3))
					sent[me] += n
				} else {
					n, err = receiveSomehow(ctx, q, batch, rng.IntN(3))
					for _, it := range batch[:n] {
						received[me][it.sender] = append(received[me][it.sender], it.number)
					}
				}
				cancel()
			}
		})
		for sender, n := range sent {
			var all []int
			for _, by := range received {
				if !slices.IsSorted(by[sender]) {
					t.Fatalf("seed %d: out of order: %v", seed, by[sender])
				}
				all = append(all, by[sender]...)
			}
			slices.Sort(all)
			if len(all) != n || len(slices.Compact(all)) != n || n > 0 && all[n-1] != n-1 {
				t.Fatalf("seed %d: sent %d, and received %v", seed, n, all)
			}
		}
		if left := q.send.sleepers.Len() + q.receive.sleepers.Len(); left != 0 {
			t.Fatalf("seed %d: %d sleepers are left", seed, left)
		}
	}
}

func oneUnless(err error) (int, error) {
	if err != nil {
		return 0, err
	}
	return 1, nil
}

func sendSomehow[T any](ctx context.Context, q *Bounded[T], batch []T, way int) (int, error) {
	switch way {
	case 0:
		return oneUnless(q.Send(ctx, batch[0]))
	case 1:
		return oneUnless(q.TrySend(batch[0]))
	}
	return q.SendBatch(ctx, batch)
}

func receiveSomehow[T any](ctx context.Context, q *Bounded[T], batch []T, way int) (n int, err error) {
	switch way {
	case 0:
		batch[0], err = q.Receive(ctx)
	case 1:
		batch[0], err = q.TryReceive()
	default:
		return q.ReceiveBatch(ctx, batch)
	}
	return oneUnless(err)
}

func TestASlotDropsItsReference(t *testing.T) {
	for way := range 3 {
		q := NewBounded[*[64]byte](3)
		var sent []weak.Pointer[[64]byte]
		for range 3 { // so that a batch wraps round
			for range 2 {
				item := new([64]byte)
				sent = append(sent, weak.Make(item))
				testkit.Must(t, q.TrySend(item))
			}
			for q.Len() > 0 {
				_, err := receiveSomehow(t.Context(), q, make([]*[64]byte, 2), way)
				testkit.Must(t, err)
			}
			runtime.GC()
			if slices.ContainsFunc(sent, func(p weak.Pointer[[64]byte]) bool { return p.Value() != nil }) {
				t.Errorf("way %d keeps an item alive", way)
			}
		}
		runtime.KeepAlive(q)
	}
}

func TestNothingIsAllocated(t *testing.T) {
	if race.Enabled {
		t.Skip("sync.Pool drops things on purpose")
	}
	there, back, ctx := NewBounded[[4]string](1), NewBounded[[4]string](1), t.Context()
	defer there.Close()
	go func() {
		for item, err := there.Receive(ctx); err == nil; item, err = there.Receive(ctx) {
			_ = back.Send(ctx, item)
		}
	}()
	testkit.NoAllocs(t, func() {
		for way := 0; way <= 2; way += 2 {
			var batch [1][4]string
			_, _ = sendSomehow(ctx, there, batch[:], way)
			_, _ = receiveSomehow(ctx, back, batch[:], way)
		}
	})
}

func TestOthersSleepBehindASenderInMidSend(t *testing.T) {
	q := NewBounded[int](8)
	testkit.Must(t, q.TrySend(1))
	q.send.lock() // as if it had been preempted
	if _, err := q.Receive(t.Context()); err != nil {
		t.Fatal("what was sent before is held up:", err)
	}
	var finished []func() bool
	for range 4 {
		finished = append(finished,
			locktest.Begin(func() { testkit.Must(t, q.Send(t.Context(), 2)) }),
			locktest.Begin(func() { _, _ = q.Receive(t.Context()) }))
	}
	for _, want := range []bool{false, true} {
		for i, f := range finished {
			if f() != want {
				t.Errorf("call %d has finished: %v", i, !want)
			}
		}
		if !want {
			q.send.unlock()
		}
	}
}

func TestAnIdleQueueIsNotStuck(t *testing.T) {
	locktest.NeverStuck(t, tas.SetStuckHandler)
	q := NewBounded[int](1)
	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Millisecond)
	defer cancel()
	_, err := q.Receive(ctx)
	wantErr(t, err, context.DeadlineExceeded)
}

func TestMisuse(t *testing.T) {
	for _, capacity := range []int{-1, 0, maxCapacity + 1} {
		testkit.Panics(t, "capacity from 1 to", func() { NewBounded[int](capacity) })
	}
	var q Bounded[int]
	testkit.Panics(t, "NewBounded", q.Close)
	for way := range 3 {
		testkit.Panics(t, "NewBounded", func() { _, _ = sendSomehow(t.Context(), &q, []int{1}, way) })
		testkit.Panics(t, "NewBounded", func() { _, _ = receiveSomehow(t.Context(), &q, []int{1}, way) })
	}
}

func TestTheEndsShareNoLine(t *testing.T) {
	var e end[int]
	for _, gap := range []uintptr{
		unsafe.Offsetof(e.latch) - unsafe.Offsetof(e.headroom),
		unsafe.Offsetof(e.moved) - unsafe.Offsetof(e.sleepers) - unsafe.Sizeof(e.sleepers),
		unsafe.Sizeof(e) - unsafe.Offsetof(e.moved),
	} {
		if gap < raw.LinePad {
			t.Errorf("a gap of %d bytes", gap)
		}
	}
}
