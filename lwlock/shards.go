package lwlock

import (
	"context"
	"math/rand/v2"
	"sync/atomic"
	"unsafe"

	"github.com/spinwright/spinwright/internal/raw"
	"github.com/spinwright/spinwright/internal/sys/race"
	"github.com/spinwright/spinwright/internal/sys/route"
	"github.com/spinwright/spinwright/internal/wait/latch"
	"github.com/spinwright/spinwright/internal/wait/spin"
)

// The protocol of a Sharded.
//
// Writers hold the gate, which is a Lock. Readers do not: they are counted beside it, in the
// central count or in a shard. A reader may leave by another count than it came in by, so
// only the sum means anything.
//
//	A reader                                  A writer
//	1. adds itself to a count                 1. takes the gate
//	2. stays, if the gate has no writer       2. waits until the sum is zero
//	3. or else undoes that same count,
//	4. and tries again, or sleeps for a share
//	   of the gate and adds itself under that
//
// Of the two first steps one comes first, and the other side's second step sees it. All
// waiting is the gate's, which is why nobody starves.
//
// The invariants:
//
//  1. A writer never reads too small a sum, though it reads one count at a time. All who stay were
//     counted before it had the gate, and of one who backs out it cannot see only the undoing.
//  2. Shards are added only by a reader that holds the lock, and retired only by a writer that does.
//     So RUnlock never meets retired shards. RLock may, and so looks at them again in step 2.
//  3. A writer that sleeps in its step 2 is the gate's claimant: it sets a flag there, and then reads the
//     sum. Whoever lowers a count reads that flag afterwards, and if it is set, the sum. So the
//     last to lower one either is seen by the writer, or wakes it.
//  4. After it has lowered a count, RUnlock only reads the lock, unless a writer sleeps there. So the
//     last user may zero it. Those reads are hidden from the race detector.
type shardSet struct {
	shards []shard

	// These belong to the writer.
	entered uint32 // the sum at the last write
	credit  int    // reads that have paid for later writes

	_ [raw.LinePad - unsafe.Sizeof([]shard{}) - 2*unsafe.Sizeof(0)]byte // every reader loads the first field
}

// A shard's count is entered less left. Apart, they also tell how often the lock is read.
type shard struct {
	entered, left count
	_             [raw.LinePad - 2*unsafe.Sizeof(count{})]byte
}

// readsPerWrite is how many reads pay for one write, on so many shards. A write moves a busy shard's line twice,
// and half of the shards are busy. That is one move a shard, and a read saves at most one. The second
// is for reads that would not have met, and the rest for the lines that any write moves.
func readsPerWrite(shards int) int { return 2*shards + 8 }

// These are in writes' worth of reads.
const (
	// The shards outlast a burst of so many writes, so that they are not made and dropped by turns.
	mostCredit = 16
	// So many overlaps between two writes pay for allocating the shards.
	overlapsToShard = 4
)

// A count wraps round. It does not order the readers that share it, for the race detector.
type count struct{ n uint32 }

const minusOne = ^uint32(0)

func (c *count) get() uint32 {
	race.Disable()
	n := atomic.LoadUint32(&c.n)
	race.Enable()
	return n
}

func (c *count) add(delta uint32) uint32 {
	race.Disable()
	n := atomic.AddUint32(&c.n, delta)
	race.Enable()
	return n
}

// increment adds one, and reports whether another CPU changed c at the same moment.
func (c *count) increment() (collided bool) {
	before := c.get()
	return c.add(1) != before+1
}

// The shards are hidden from the race detector too, so whatever touches a shardSet's fields is marked go:norace.
func (l *Sharded) loadShards() *shardSet {
	race.Disable()
	set := l.shards.Load()
	race.Enable()
	return set
}

func (l *Sharded) replaceShards(old, next *shardSet) {
	race.Disable()
	l.shards.CompareAndSwap(old, next)
	race.Enable()
}

//go:norace
func (set *shardSet) at(r route.Route) *shard { return &set.shards[r.Among(len(set.shards))] }

func (l *Sharded) hasWriter() bool    { return l.gate.latch.HasWriter() }
func (l *Sharded) writerSleeps() bool { return l.gate.latch.WriterSleeps() }

// The reader's side.

// enter is the reader's steps 1 and 2. If it may not stay, it has backed out.
func (l *Sharded) enter() bool {
	if set := l.loadShards(); set != nil {
		return l.enterShard(set)
	}
	return l.stayCentral(l.central.add(1))
}

//go:noinline
func (l *Sharded) rlockShard(entered *count) {
	l.backOut(entered)
	l.enterLater(context.Background())
}

//go:noinline
func (l *Sharded) rlockCentral(readers uint32) {
	if !l.stayCentral(readers) {
		l.enterLater(context.Background())
	}
}

func (l *Sharded) enterShard(set *shardSet) bool {
	mine := route.Mine()
	entered := &set.at(mine).entered
	if entered.increment() {
		mine.Change()
	}
	if !l.mayStay(set) {
		l.backOut(entered)
		return false
	}
	return true
}

// mayStay is step 2 for a reader that has added itself to one of the given shards.
func (l *Sharded) mayStay(set *shardSet) bool { return !l.hasWriter() && l.loadShards() == set }

// stayCentral is step 2 for a reader that has raised the central count to the given number.
func (l *Sharded) stayCentral(readers uint32) bool {
	if l.hasWriter() {
		l.backOut(&l.central)
		return false
	}
	if int32(readers) > 1 {
		l.noteOverlap(readers - 1)
	}
	return true
}

// noteOverlap is for a reader that has met so many others. One in so many counts for them
// all, so that a crowd does not write to the central line twice as often.
func (l *Sharded) noteOverlap(others uint32) {
	if others > 1 && rand.Uint32N(others) != 0 {
		return
	}
	enough := uint32(overlapsToShard * readsPerWrite(route.ShardsPerCPU*spin.CPUs())) // route.Shards takes the scheduler's lock
	if now := l.overlaps.add(others); now >= enough && now-others < enough {
		shards := route.Shards()
		l.replaceShards(nil, &shardSet{shards: make([]shard, shards), credit: mostCredit * readsPerWrite(shards)})
	}
}

func (l *Sharded) backOut(from *count) {
	from.add(minusOne)
	if l.writerSleeps() {
		l.wakeWriter()
	}
}

// tryEnter is enter for one that expects a writer, and so would rather not have to back out.
func (l *Sharded) tryEnter() bool { return !l.hasWriter() && l.enter() }

// enterLater is step 4. It reports whether the caller got in before ctx was done.
func (l *Sharded) enterLater(ctx context.Context) bool {
	c := l.gate.latch.Begin(ctx, &kind)
	hasShare := l.gate.latch.TakeGrant()
	acquired := !hasShare && c.Poll(spin.Reader, l.tryEnter)
	if hasShare || !acquired && c.SleepAsReader() {
		l.central.add(1)
		l.gate.latch.DropShare()
		acquired = true
	}
	c.End(acquired)
	return acquired
}

// hasEntered ends every acquisition by a reader.
func (l *Sharded) hasEntered() {
	l.holds.enter()
	l.gate.latch.EnteredAsReader()
}

// undoSurplus follows an RUnlock that took the central count below zero, with no shards to make up for it.
//
//go:noinline
func (l *Sharded) undoSurplus() {
	l.central.add(1)
	panic(latch.SurplusRUnlock)
}

// wakeWriter is invariant 3.
//
//go:noinline
func (l *Sharded) wakeWriter() {
	if l.tally().readers() <= 0 {
		l.gate.latch.WakeWriter()
	}
}

// The writer's side.

// A tally is one reading of all the counts.
type tally struct {
	set                    *shardSet
	central, entered, left uint32
}

func (t tally) readers() int32 { return int32(t.central + t.entered - t.left) }

//go:norace
func (l *Sharded) tally() tally {
	// Shards that are added after this load hold nobody who stays, if the gate has a writer.
	t := tally{set: l.loadShards()}
	t.central = l.central.get()
	if t.set != nil {
		for i := range t.set.shards {
			t.entered += t.set.shards[i].entered.get()
			t.left += t.set.shards[i].left.get()
		}
	}
	return t
}

// isQuiet reports whether a writer that has the gate has nothing more to do.
func (l *Sharded) isQuiet() bool {
	return l.loadShards() == nil && l.central.get()|l.overlaps.get() == 0
}

//go:noinline
func (l *Sharded) lockSlow(hasGate bool) { l.lock(context.Background(), hasGate) }

// lock is the writer's two steps. It reports whether it got l before ctx was done.
func (l *Sharded) lock(ctx context.Context, hasGate bool) bool {
	var last tally
	drained := func() bool {
		last = l.tally()
		return last.readers() <= 0
	}
	c := l.gate.latch.Begin(ctx, &kind)
	acquired := (hasGate || c.Lock()) && c.Drain(drained)
	c.End(acquired)
	if acquired {
		l.beginWrite(last)
	}
	return acquired
}

// beginWrite follows a tally that found no reader, and so none that was backing out either.
func (l *Sharded) beginWrite(t tally) {
	if surplus := -t.readers(); surplus > 0 {
		l.central.add(uint32(surplus))
		l.gate.latch.GiveUp()
		panic("lwlock: RUnlock of unlocked lock, found by the next writer")
	}
	if overlaps := l.overlaps.get(); overlaps != 0 {
		l.overlaps.add(-overlaps)
	}
	if t.set != nil && !t.set.payForWrite(t.entered) {
		l.central.add(t.entered - t.left)
		l.replaceShards(t.set, nil)
	}
}

// payForWrite reports whether the shards are still worth keeping.
//
//go:norace
func (set *shardSet) payForWrite(entered uint32) bool {
	cost := readsPerWrite(len(set.shards))
	most := mostCredit * cost
	reads := int(min(entered-set.entered, uint32(most)))
	set.entered = entered
	set.credit = min(set.credit+reads, most) - cost
	return set.credit >= 0
}
