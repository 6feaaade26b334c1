package lwlock_test

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/spinwright/spinwright/atomics"
	"github.com/spinwright/spinwright/lwlock"
)

func ExampleRWMutex() {
	cache := struct {
		lwlock.RWMutex
		entries map[string]int
	}{entries: map[string]int{}}

	cache.Lock()
	cache.entries["answer"] = 42
	cache.Unlock()

	cache.RLock()
	defer cache.RUnlock()
	fmt.Println(cache.entries["answer"])
	// Output: 42
}

func ExampleLock_RLockContext() {
	var l lwlock.Lock
	l.Lock()
	defer l.Unlock()

	ctx, cancel := context.WithTimeout(context.Background(), time.Millisecond)
	defer cancel()
	fmt.Println(l.RLockContext(ctx))
	// Output: context deadline exceeded
}

// Group commit: whoever gets the lock does the work of all who are waiting.
func ExampleLock_LockOrWait() {
	var l lwlock.Lock
	var requested, done atomics.Uint64
	var wg sync.WaitGroup
	for range 100 {
		wg.Go(func() {
			for mine := requested.Add(1); done.Load() < mine; {
				if l.LockOrWait() {
					upTo := requested.Load()
					time.Sleep(time.Millisecond) // the sync
					done.Store(upTo)
					l.Unlock()
				}
			}
		})
	}
	wg.Wait()
	fmt.Println(done.Load())
	// Output: 100
}

func ExampleSharded() {
	var routes struct {
		lwlock.Sharded // was sync.RWMutex
		table          map[string]string
	}
	routes.Lock()
	routes.table = map[string]string{"/": "home"}
	routes.Unlock()

	routes.RLock()
	defer routes.RUnlock()
	fmt.Println(routes.table["/"])
	// Output: home
}
