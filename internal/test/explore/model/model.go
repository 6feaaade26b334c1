// Package model runs the library on many simulated CPUs, in simulated time, and counts the
// cache lines that move between them. Command internal/cmd/explore builds the shipped source
// against it, as it does against the explorer.
//
//	model.go   the CPUs, their clocks, and who runs next
//	caches.go  which CPUs have each line
//	sleep.go   sleeping and waking
//
// Time is there to decide who meets whom, and to drive the library's spin budgets. It says
// nothing of speed: any number of CPUs may fetch one line at once, which no hardware allows.
//
// A program has one machine, and runs it once.
package model

import (
	"container/heap"
	"errors"
	"iter"
	"math/rand/v2"
	"time"
)

// MaxCPUs is the size of the largest machine.
const MaxCPUs = 192

// A cpu runs one goroutine, as a coroutine.
type cpu struct {
	id      int
	now     time.Duration
	stack   uintptr
	resume  func() (struct{}, bool)
	suspend func(struct{}) bool
}

var (
	cpus    int
	current = new(cpu) // before Run, the one that sets the scene
	ready   timeline
	stopped bool
	random  = rand.New(rand.NewPCG(1, 2))
)

// A timeline is a heap of the CPUs that are not asleep, the one that is furthest behind first.
type timeline []*cpu

func (t timeline) Len() int           { return len(t) }
func (t timeline) Less(i, j int) bool { return t[i].now < t[j].now }
func (t timeline) Swap(i, j int)      { t[i], t[j] = t[j], t[i] }
func (t *timeline) Push(c any)        { *t = append(*t, c.(*cpu)) }

func (t *timeline) Pop() any {
	last := (*t)[len(*t)-1]
	*t = (*t)[:len(*t)-1]
	return last
}

// SetCPUs must come before the library is used.
func SetCPUs(n int) { cpus = n }

// CPUs returns the machine's size.
func CPUs() int { return cpus }

// Run calls loop on every CPU, until one of them calls Stop.
func Run(loop func(id int)) error {
	// Go hands out stacks of this size, here from anywhere in the first 64 MiB of its heap.
	const heapStart, stackSize, places = 0x4000_0000, 8 << 10, 8 << 10
	start := current.now
	for id, place := range random.Perm(places)[:cpus] {
		c := &cpu{id: id, now: start, stack: heapStart + uintptr(place)*stackSize}
		c.resume, _ = iter.Pull(func(suspend func(struct{}) bool) {
			c.suspend = suspend
			loop(id)
		})
		heap.Push(&ready, c)
	}
	for !stopped {
		if len(ready) == 0 {
			return errors.New("every CPU is asleep")
		}
		current = heap.Pop(&ready).(*cpu)
		current.resume()
	}
	return nil
}

// Stop ends Run, and does not return.
func Stop() {
	stopped = true
	current.suspend(struct{}{})
}

// catchUp lets every CPU that is behind the caller run first. It comes before all that another could observe.
func catchUp() {
	if c := current; len(ready) > 0 && ready[0].now < c.now {
		heap.Push(&ready, c)
		c.suspend(struct{}{})
	}
}

// Now returns the caller's time.
func Now() time.Duration { return current.now }

// Spend moves the caller's time on.
func Spend(d time.Duration) { current.now += d }

// ID numbers the CPUs from 0.
func ID() int { return current.id }

// Stack returns an address on the caller's simulated stack.
func Stack() uintptr { return current.stack }

// Random returns the machine's seeded source of chance.
func Random() *rand.Rand { return random }

// PerRun holds a global of the fakes.
type PerRun[T any] struct{ value T }

// Get returns it.
func (p *PerRun[T]) Get() *T { return &p.value }
