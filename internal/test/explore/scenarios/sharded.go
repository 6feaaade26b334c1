//go:build explore

package main

import (
	"github.com/spinwright/spinwright/internal/test/explore"
	"github.com/spinwright/spinwright/lwlock"
)

func shardedScenarios() []scenario {
	return []scenario{
		{"sharded/central", 40, func() { shardedMix(func(*sharded) {}) }},
		{"sharded/sharding", 40, func() { shardedMix((*sharded).almostShard) }},
		{"sharded/shards", 40, func() { shardedMix((*sharded).shard) }},
		{"sharded/retiring", 40, shardedRetiring},
		{"sharded/handed-over", 30, shardedHandedOver},
	}
}

type sharded struct {
	l lwlock.Sharded
	g guarded
}

// With the explorer's shards, this many writes in a row retire them.
const writesToRetire = 17

// overlapsToShard is how many make them.
func overlapsToShard() int { return 4 * (8 + 2*explore.Set().CPUs) }

func (x *sharded) overlap(times int) {
	x.l.RLock()
	for range times {
		x.l.RLock()   // there is no writer
		x.l.RUnlock() //nolint:staticcheck // empty on purpose
	}
	x.l.RUnlock()
}

func (x *sharded) almostShard() { x.overlap(overlapsToShard() - 1) }

// shard leaves a reader in the central count, and its leaving in a shard.
func (x *sharded) shard() {
	x.overlap(overlapsToShard())
	explore.Assert(!x.isZero(), "the lock has shards")
}

func (x *sharded) isZero() bool { return x.l == lwlock.Sharded{} }

func (x *sharded) writeIf(acquired bool) {
	if acquired {
		x.g.write()
		x.l.Unlock()
	}
}

func (x *sharded) readIf(acquired bool) {
	if acquired {
		x.g.read()
		x.l.RUnlock()
	}
}

func (x *sharded) write() {
	x.l.Lock()
	x.writeIf(true)
}

func (x *sharded) read() {
	x.l.RLock()
	x.readIf(true)
}

// checkIdle shows that the counts add up, and that writes make the lock small again.
func (x *sharded) checkIdle() {
	explore.Join()
	for n := 0; n == 0 || !x.isZero(); n++ {
		explore.Assert(n < 2*writesToRetire, "writes retire the shards")
		explore.Assert(x.l.TryLock(), "the lock is free at the end")
		x.l.Unlock()
	}
}

// shardedMix has any two operations meet a reader.
func shardedMix(prepare func(*sharded)) {
	anyMachine()
	x := new(sharded)
	operations := []func(){
		x.write, x.read,
		func() { x.writeIf(x.l.TryLock()) },
		func() { x.readIf(x.l.TryRLock()) },
		func() { x.writeIf(x.l.LockContext(doomed()) == nil) },
		func() { x.readIf(x.l.RLockContext(doomed()) == nil) },
	}
	first := explore.Choose(len(operations))
	second := first + explore.Choose(len(operations)-first)
	explore.Undisturbed(func() { prepare(x) })
	x.l.RLock()
	x.g.beginRead()
	explore.Go(operations[first])
	explore.Go(operations[second])
	maybeSettle()
	x.g.endRead()
	x.l.RUnlock()
	x.checkIdle()
}

// shardedRetiring has a reader find the shards, which are retired before it adds itself to one.
func shardedRetiring() {
	anyMachine()
	x := new(sharded)
	explore.Undisturbed(func() {
		x.shard()
		for range writesToRetire - 1 {
			x.write()
		}
	})
	explore.Go(x.read)
	explore.Go(explore.OneOf(x.read, x.write))
	x.write()
	x.write()
	x.checkIdle()
}

// shardedHandedOver has one thread end another's read, while a reader backs out.
func shardedHandedOver() {
	anyMachine()
	x := new(sharded)
	explore.Undisturbed(x.shard)
	x.l.RLock()
	x.g.beginRead()
	explore.Go(x.read)
	explore.Go(x.write)
	maybeSettle()
	explore.Go(func() {
		x.g.endRead()
		x.l.RUnlock()
	})
	x.checkIdle()
}
