//go:build lockdebug

package main

import (
	"io"
	"os"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/sasha-s/go-deadlock"

	"github.com/spinwright/spinwright/internal/test/locktest"
	"github.com/spinwright/spinwright/internal/test/testkit"
	"github.com/spinwright/spinwright/lwlock"
)

const randomCases = 40

// plant runs one of the written inversions, or after those a random one.
func plant(n int, newLock func() locktest.RWLocker) {
	if n < len(locktest.Inversions) {
		locktest.Inversions[n].Run(newLock(), newLock(), newLock())
		return
	}
	locks := make([]sync.Locker, 12)
	for i := range locks {
		locks[i] = newLock()
	}
	locktest.RandomNestings(uint64(n), locks, true)
}

// Each of ours runs in a process of its own, since lockdebug reports the same code only once.
func TestLockdebugFindsWhatGoDeadlockDoes(t *testing.T) {
	if n, err := strconv.Atoi(os.Getenv("INVERSION")); err == nil {
		plant(n, func() locktest.RWLocker { return new(lwlock.RWMutex) })
		return
	}
	var ours, theirs int
	for n := range len(locktest.Inversions) + randomCases {
		found := false
		deadlock.Opts.LogBuf, deadlock.Opts.OnPotentialDeadlock = io.Discard, func() { found = true }
		plant(n, func() locktest.RWLocker { return new(deadlock.RWMutex) })
		if found {
			theirs++
		}
		out, err := testkit.Self(t, []string{"INVERSION=" + strconv.Itoa(n)}, "-test.run=^"+t.Name()+"$").CombinedOutput()
		testkit.Must(t, err)
		if strings.Contains(string(out), "possible deadlock") {
			ours++
		} else {
			t.Errorf("inversion %d is missed; go-deadlock finds it: %v", n, found)
		}
	}
	if t.Logf("lockdebug finds %d, and go-deadlock %d", ours, theirs); theirs == 0 {
		t.Error("go-deadlock is not set up to find anything")
	}
}
