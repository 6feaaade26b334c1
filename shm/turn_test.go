//go:build unix

package shm

import (
	"context"
	"syscall"
	"testing"
	"time"

	"github.com/spinwright/spinwright/internal/test/testkit"
)

func hasHeir(l *lockWord) func() bool { return func() bool { return heirIn(l.word.Load()) != 0 } }

func TestAWaiterIsNotOvertakenOnceItIsOverdue(t *testing.T) {
	type lockPair struct {
		word         *lockWord
		lock         func() (bool, error)
		unlock       func() error
		tryOverAgain func() (bool, bool, error)
	}
	mutex := func(r *Region) lockPair {
		m := must(r.Mutex("m"))
		return lockPair{&m.w, m.Lock, m.Unlock, m.TryLock}
	}
	writer := func(r *Region) lockPair {
		m := must(r.RWMutex("rw"))
		return lockPair{&m.w, m.Lock, m.Unlock, m.TryLock}
	}
	reader := func(r *Region) lockPair {
		m := must(r.RWMutex("rw"))
		return lockPair{&m.w, m.RLock, m.RUnlock, nil}
	}
	for name, kinds := range map[string][2]func(*Region) lockPair{"mutex": {mutex, mutex}, "writer": {writer, writer}, "reader": {writer, reader}} {
		path := tempPath(t)
		first := attach(t, path)
		for _, second := range []*Region{first, attach(t, path)} {
			hog, waiter := kinds[0](first), kinds[1](second)
			must(hog.lock())
			tried := make(chan struct{})
			testkit.Parallel(t, 2, func(id int) {
				if id == 0 {
					must(waiter.lock())
					<-tried
					check(waiter.unlock())
					return
				}
				defer close(tried)
				testkit.Eventually(t, "the waiter is the heir", hasHeir(hog.word))
				released := time.Now()
				check(hog.unlock())
				if ok, _, _ := hog.tryOverAgain(); ok {
					if check(hog.unlock()); time.Since(released) < checkInterval { // after which an heir is late
						t.Errorf("%s: it was overtaken", name)
					}
				}
			})
		}
	}
}

func TestTheLongestWaitingIsTheHeir(t *testing.T) {
	path := tempPath(t)
	holder, young, old := must(attach(t, path).Mutex("m")), must(attach(t, path).Mutex("m")), must(attach(t, path).Mutex("m"))
	must(holder.Lock())
	for _, step := range []struct {
		m      *Mutex
		waited time.Duration
		want   *Mutex
	}{{young, time.Minute, young}, {old, 2 * time.Minute, old}, {young, time.Minute, old}} {
		s := sleeper{heir: writerIn(step.m.w.slot), since: stampNow() - stamp(step.waited.Microseconds())}
		if step.m.w.claimTurn(&s, holder.w.word.Load()); heirIn(holder.w.word.Load()).slot() != step.want.w.slot {
			t.Fatalf("after one that has waited for %v, the word is %x", step.waited, holder.w.word.Load())
		}
	}
}

func TestAnHeirThatDoesNotComeHoldsNobodyUp(t *testing.T) {
	for _, signal := range []syscall.Signal{syscall.SIGKILL, syscall.SIGSTOP} {
		for _, take := range []func(*Mutex) bool{
			func(m *Mutex) bool { must(m.Lock()); return true },
			func(m *Mutex) bool { ok, _, _ := m.TryLock(); return ok },
			func(m *Mutex) bool { _, err := m.LockContext(withoutWaiting()); return err == nil },
		} {
			path := tempPath(t)
			m := must(attach(t, path).Mutex("Mutex"))
			must(m.Lock())
			waiter := spawn(t, "wait", path, nil)
			testkit.Eventually(t, "the waiter is the heir", hasHeir(&m.w))
			check(waiter.Process.Signal(signal))
			must(syscall.Wait4(waiter.Process.Pid, nil, syscall.WUNTRACED, nil))
			check(m.Unlock())
			testkit.Eventually(t, "the lock is taken", func() bool { return take(m) })
		}
	}
}

func TestAnHeirThatGivesUpLeavesNoTrace(t *testing.T) {
	path := tempPath(t)
	holder, waiter := must(attach(t, path).Mutex("m")), must(attach(t, path).Mutex("m"))
	must(holder.Lock())
	ctx, cancel := context.WithCancel(t.Context())
	testkit.Parallel(t, 2, func(id int) {
		if id == 0 {
			_, err := waiter.LockContext(ctx)
			is(t, err, context.Canceled)
			return
		}
		defer cancel()
		testkit.Eventually(t, "the waiter is the heir", hasHeir(&holder.w))
	})
	if check(holder.Unlock()); holder.w.word.Load() != 0 {
		t.Errorf("the word is %x", holder.w.word.Load())
	}
}
