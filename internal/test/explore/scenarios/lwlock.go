//go:build explore

package main

import (
	"github.com/spinwright/spinwright/atomics"
	"github.com/spinwright/spinwright/internal/test/explore"
	"github.com/spinwright/spinwright/internal/wait/latch"
	"github.com/spinwright/spinwright/lwlock"
)

func lwlockScenarios() []scenario {
	return []scenario{
		{"lwlock/readers-writers", 120, func() { lwlockMix(3, (*rw).write, (*rw).read) }},
		{"lwlock/cancel", 200, lwlockCancel},
		{"lwlock/any-two", 200, func() { lwlockMix(2, rwOperations...) }},
		{"lwlock/any-three", 200, func() { lwlockMix(3, rwOperations...) }},
		{"lwlock/relock", 40, lwlockRelock},
		{"lwlock/phases", 60, lwlockPhases},
		{"lwlock/stolen-share", 60, lwlockStolenShare},
		{"lwlock/overtaken", 10, lwlockOvertaken},
		{"lwlock/profiled", 20, lwlockProfiled},
		{"lwlock/hand-offs", 20, func() { handOffs(new(lwlock.Lock)) }},
		{"lwlock/cancel-hand-off", 40, func() { cancelHandOff(new(lwlock.Lock)) }},
		{"lwlock/reserved", 100, lwlockReserved},
		{"lwlock/or-wait", 20, lwlockOrWait},
		{"lwlock/var", 60, lwlockVar},
		{"lwlock/stats", 10, lwlockStats},
	}
}

// rw is a lock with its data, and each thing that a thread can do with them.
type rw struct {
	l lwlock.Lock
	g guarded
}

var rwOperations = []func(*rw){
	(*rw).write, (*rw).read, (*rw).tryWrite, (*rw).tryRead, (*rw).writeUnlessCancelled, (*rw).readUnlessCancelled,
	(*rw).downgrade, (*rw).writeOrWait,
}

func (x *rw) writeIf(acquired bool) {
	if acquired {
		x.g.write()
		x.l.Unlock()
	}
}

func (x *rw) readIf(acquired bool) {
	if acquired {
		x.g.read()
		x.l.RUnlock()
	}
}

func (x *rw) write() {
	x.l.Lock()
	x.writeIf(true)
}

func (x *rw) read() {
	x.l.RLock()
	x.readIf(true)
}

func (x *rw) tryWrite()             { x.writeIf(x.l.TryLock()) }
func (x *rw) tryRead()              { x.readIf(x.l.TryRLock()) }
func (x *rw) writeUnlessCancelled() { x.writeIf(x.l.LockContext(doomed()) == nil) }
func (x *rw) readUnlessCancelled()  { x.readIf(x.l.RLockContext(doomed()) == nil) }
func (x *rw) writeOrWait()          { x.writeIf(x.l.LockOrWait()) }

func (x *rw) downgrade() {
	x.l.Lock()
	x.g.write()
	x.g.beginRead() // no writer may come between
	x.l.Downgrade()
	x.g.data.Get()
	x.g.endRead()
	x.l.RUnlock()
}

// hold takes the lock in some way, and returns the function that ends the hold.
func (x *rw) hold() (release func()) {
	if explore.OneOf(false, true) {
		x.l.RLock()
		x.g.beginRead()
		return func() {
			x.g.endRead()
			x.l.RUnlock()
		}
	}
	x.l.Lock()
	x.g.beginWrite()
	return func() {
		x.g.endWrite()
		x.l.Unlock()
	}
}

// checkIdle shows that no share, claim or wake-up is left over.
func (x *rw) checkIdle() {
	explore.Join()
	checkZero(&x.l)
}

// lwlockMix starts so many threads, each with any of the operations, behind a holder.
func lwlockMix(threads int, operations ...func(*rw)) {
	anyMachine()
	x := new(rw)
	release := x.hold()
	for range threads {
		// Threads start in any order, so one order of the operations is enough.
		operations = operations[explore.Choose(len(operations)):]
		operation := operations[0]
		explore.Go(func() { operation(x) })
	}
	maybeSettle()
	release()
	x.checkIdle()
}

// lwlockRelock has a holder come back while the writer that it woke competes, or is cancelled.
func lwlockRelock() {
	anyMachine()
	x := new(rw)
	x.l.Lock()
	explore.Go(explore.OneOf(x.write, x.writeUnlessCancelled))
	explore.Go(explore.OneOf(x.write, x.read))
	explore.Settle()
	x.l.Unlock()
	x.write()
	explore.OneOf(x.write, x.read, x.downgrade)()
	x.checkIdle()
}

// lwlockPhases shows that the readers who sleep go in before the next writer, though that came first.
func lwlockPhases() {
	const readers = 2
	anyMachine()
	x, reads := new(rw), 0
	write := func() {
		x.l.Lock()
		explore.Assert(reads == readers, "every reader that slept has had the lock")
		x.writeIf(true)
	}
	x.l.Lock()
	explore.Go(write)
	explore.Settle()
	for range readers {
		explore.Go(func() {
			x.l.RLock()
			reads++
			x.readIf(true)
		})
	}
	explore.Settle()
	x.l.Unlock()
	write()
	x.checkIdle()
}

// lwlockStolenShare has a running reader meet a share that was granted to a sleeper, and the next writer.
func lwlockStolenShare() {
	anyMachine()
	x := new(rw)
	x.l.Lock()
	explore.Go(explore.OneOf(x.read, x.readUnlessCancelled))
	explore.Settle()
	x.l.Unlock()
	explore.Go(x.read)
	x.write()
	x.checkIdle()
}

// lwlockOvertaken takes a sleeper's share whenever it can, as running readers would.
func lwlockOvertaken() {
	const mostOvertakings = 8
	var l latch.Latch
	kind, hasRead := latch.Kind{HasReaders: true}, false
	l.Lock(&kind)
	explore.Go(func() {
		l.RLock(&kind)
		hasRead = true
		l.RUnlock()
	})
	for overtakings := 0; !hasRead; overtakings++ {
		explore.Assert(overtakings <= mostOvertakings, "a reader is not overtaken for ever")
		explore.Settle()
		l.Unlock(&kind)
		if l.TakeGrant() {
			l.RUnlock()
		}
		l.Lock(&kind)
	}
	l.Unlock(&kind)
	explore.Join()
	checkZero(&l)
}

// lwlockReserved has any operation meet a writer that has been handed its turn, and has not run yet.
func lwlockReserved() {
	x := new(rw)
	x.l.Lock()
	explore.Go(x.write)
	overtake(&x.l, 1)
	operation := explore.OneOf(rwOperations...)
	explore.Go(func() { operation(x) })
	maybeSettle()
	x.l.Unlock()
	explore.OneOf(x.read, x.write, x.writeOrWait)()
	x.checkIdle()
}

// lwlockProfiled has wake-ups that mean nothing.
func lwlockProfiled() {
	explore.Set().MutexProfile = 1
	lwlockMix(3, (*rw).write, (*rw).writeUnlessCancelled)
}

// lwlockCancel cancels a sleeper as it is woken or handed the lock, with another behind it.
func lwlockCancel() {
	anyMachine()
	x := new(rw)
	release := x.hold()
	ctx, cancel := cancellable()
	explore.Go(explore.OneOf(
		func() { x.writeIf(x.l.LockContext(ctx) == nil) },
		func() { x.readIf(x.l.RLockContext(ctx) == nil) }))
	maybeSettle()
	explore.Go(explore.OneOf(x.write, x.read))
	maybeSettle()
	explore.Go(cancel)
	release()
	x.checkIdle()
}

// lwlockOrWait checks the promise that group commit rests on: the holder has finished.
func lwlockOrWait() {
	anyMachine()
	x, finished := new(rw), new(explore.Data)
	release := x.hold()
	for range 2 {
		explore.Go(func() {
			acquired := x.l.LockOrWait()
			explore.Assert(finished.Get() == 1, "LockOrWait returns after the hold")
			x.writeIf(acquired)
		})
	}
	maybeSettle()
	finished.Set(1)
	release()
	x.checkIdle()
}

// lwlockVar has watchers follow a holder's progress.
func lwlockVar() {
	const start, progress, cleared = 0, 1, 2
	anyMachine()
	var l lwlock.Lock
	var v atomics.Uint64
	var work explore.Data
	watchers, sawProgress := explore.OneOf(1, 2), 0
	l.Lock()
	for range watchers {
		explore.Go(func() {
			for seen, free := uint64(start), false; !free; {
				last := seen
				seen, free = l.WaitForVar(&v, last)
				explore.Assert(free || seen != last, "WaitForVar returns for a change or a release")
				explore.Assert(!free || seen == cleared, "whoever sees the release sees the value")
				explore.Assert(work.Get() == 1, "progress is ordered after the work")
				if last == start {
					sawProgress++
				}
			}
		})
	}
	maybeSettle()
	work.Set(1)
	l.UpdateVar(&v, progress)
	if explore.OneOf(false, true) {
		// As a log's appender may, the holder waits for what the watchers do next.
		explore.Block(func() bool { return sawProgress == watchers }, 0)
	}
	l.UnlockClearVar(&v, cleared)
}

// lwlockStats takes the slow paths that counting forces.
func lwlockStats() {
	anyMachine()
	x := new(rw)
	x.l.EnableStats()
	explore.Go(x.write)
	explore.Go(x.read)
	x.downgrade()
	explore.Join()
	explore.Assert(x.l.Stats().Acquisitions == 3, "every acquisition is counted")
}
