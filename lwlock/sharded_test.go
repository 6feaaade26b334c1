package lwlock

import (
	"context"
	"math/rand/v2"
	"runtime"
	"sync/atomic"
	"testing"
	"time"
	"unsafe"

	"github.com/spinwright/spinwright/internal/raw"
	"github.com/spinwright/spinwright/internal/sys/race"
	"github.com/spinwright/spinwright/internal/sys/route"
	"github.com/spinwright/spinwright/internal/test/locktest"
	"github.com/spinwright/spinwright/internal/test/testkit"
	"github.com/spinwright/spinwright/internal/wait/lockdebug"
	"github.com/spinwright/spinwright/internal/wait/spin"
)

func read(l *Sharded, times int) {
	for range times {
		l.RLock()
		l.RUnlock() //nolint:staticcheck // empty on purpose
	}
}

func write(l *Sharded) {
	l.Lock()
	l.Unlock() //nolint:staticcheck // empty on purpose
}

func overlap(l *Sharded, times int) {
	l.RLock()
	defer l.RUnlock()
	for range times {
		if l.TryRLock() {
			l.RUnlock()
		}
	}
}

func enoughOverlaps() int { return overlapsToShard * readsPerWrite(route.ShardsPerCPU*spin.CPUs()) }

// withShards returns a lock whose readers have overlapped for long enough.
func withShards() *Sharded {
	l := new(Sharded)
	overlap(l, enoughOverlaps())
	return l
}

func hasShards(l *Sharded) bool { return l.shards.Load() != nil }

func TestShardsComeAndGo(t *testing.T) {
	small := new(Sharded)
	testkit.NoAllocs(t, func() { read(small, 10_000); write(small) })
	for range 100 {
		overlap(small, enoughOverlaps()-1)
		write(small)
	}
	expect(t, !hasShards(small), "a few overlaps between writes make no shards")

	l := withShards()
	for range 100 {
		read(l, readsPerWrite(route.Shards()))
		write(l)
	}
	expect(t, hasShards(l), "they stay while the reads pay for the writes")
	for range mostCredit + 1 {
		write(l)
	}
	expect(t, !hasShards(l) && l.isQuiet(), "a run of writes retires them, and keeps the sum")

	expect(t, unsafe.Sizeof(shard{}) == raw.LinePad && unsafe.Sizeof(shardSet{}) == raw.LinePad, "each has lines of its own")
}

func TestShardedProtocol(t *testing.T) {
	both := func(name string, f func(t *testing.T, l *Sharded)) {
		for kind, l := range map[string]*Sharded{"central": new(Sharded), "shards": withShards()} {
			t.Run(kind+"/"+name, func(t *testing.T) {
				f(t, l)
				locktest.Settle()
				expect(t, l.TryLock(), "the lock ends free")
			})
		}
	}
	both("a waiting writer keeps new readers out", func(t *testing.T, l *Sharded) {
		l.RLock()
		l.RLock()
		writer := begin(l.Lock)
		reader := begin(l.RLock)
		begin(l.RUnlock)
		expect(t, !writer() && !reader() && !l.TryRLock(), "both wait")
		begin(l.RUnlock)
		expect(t, writer() && !reader(), "the writer goes first")
		l.Unlock()
		expect(t, reader() && !l.TryLock(), "then the reader")
		l.RUnlock()
	})
	both("a cancelled writer lets readers in", func(t *testing.T, l *Sharded) {
		l.RLock()
		ctx, cancel := context.WithCancel(t.Context())
		var err error
		writer := begin(func() { err = l.LockContext(ctx) })
		reader := begin(l.RLock)
		cancel()
		expect(t, writer() && err != nil && reader() && l.RLockContext(ctx) != nil, "only the reader gets in")
		l.RUnlock()
		l.RUnlock()
	})
	both("a cancelled reader is not counted", func(t *testing.T, l *Sharded) {
		l.Lock()
		ctx, cancel := context.WithTimeout(t.Context(), time.Millisecond)
		defer cancel()
		expect(t, l.RLockContext(ctx) != nil, "it gives up")
		l.Unlock()
	})
	both("a surplus RUnlock panics", func(t *testing.T, l *Sharded) {
		for _, writer := range []func(){l.Lock, func() { l.TryLock() }, func() { _ = l.LockContext(t.Context()) }} {
			if hasShards(l) && !race.Enabled && !lockdebug.On {
				l.RUnlock()
				testkit.Panics(t, "RUnlock of unlocked", writer)
				continue
			}
			testkit.Panics(t, "RUnlock of unlocked", l.RUnlock)
			l.Lock()
			testkit.Panics(t, "RUnlock of unlocked", l.RUnlock)
			l.Unlock()
			l.RLock()
			expect(t, !l.TryLock(), "the next reader keeps writers out")
			l.RUnlock()
		}
	})
}

func TestReadersDoNotStarveAShardedWriter(t *testing.T) {
	locktest.Procs(t, 2)
	l := withShards()
	var written atomic.Bool
	testkit.Parallel(t, 9, func(id int) {
		if id == 0 {
			time.Sleep(time.Millisecond)
			write(l)
			written.Store(true)
		}
		for !written.Load() {
			l.RLock()
			runtime.Gosched() // so that some reader is always in
			l.RUnlock()
		}
	})
	expect(t, l.TryLock(), "the lock ends free")
}

func TestShardedStress(t *testing.T) {
	l := withShards()
	var readers atomic.Int32
	var a, b, changes int
	had := true
	handOver := make(chan int, 4) // read holds, for another goroutine to end
	endRead := func(before int) {
		if a != before || b != before {
			t.Error("the data changed under a reader")
		}
		readers.Add(-1)
		l.RUnlock()
	}
	go func() {
		for before := range handOver {
			endRead(before)
		}
	}()
	defer close(handOver)
	writeIf := func(acquired bool) {
		if !acquired {
			return
		}
		if a++; readers.Load() != 0 {
			t.Error("a writer is not alone")
		}
		if hasShards(l) != had {
			had, changes = !had, changes+1
		}
		b++
		l.Unlock()
	}
	testkit.Parallel(t, 8, func(id int) {
		rng := rand.New(rand.NewPCG(3, uint64(id)))
		for range testkit.Scale(200) {
			ctx, cancel := context.WithTimeout(t.Context(), time.Duration(rng.IntN(400))*time.Microsecond)
			for range rng.IntN(4 * enoughOverlaps()) {
				if !l.TryRLock() && l.RLockContext(ctx) != nil {
					l.RLock()
				}
				if readers.Add(1); rng.IntN(16) == 0 {
					handOver <- a
				} else {
					endRead(a)
				}
			}
			for range rng.IntN(2) * rng.IntN(4*mostCredit) {
				writeIf(l.TryLock() || l.LockContext(ctx) == nil)
			}
			cancel()
		}
	})
	l.Lock()
	expect(t, changes > 0, "the shards have come or gone")
}
