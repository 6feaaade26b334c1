package main

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"time"

	"github.com/spinwright/spinwright/internal/render"
)

// A load is one way of using a lock or a queue. A seed and a number name it for good.
type load struct {
	workers    int      // of a lock, or senders to a queue
	hold       activity // inside the lock, or a receiver's for each item
	think      activity // between two operations
	objects    int      // locks or queues; a lock is picked for each operation
	burst      int      // if not 0, the workers wait for each other after so many operations
	neighbours int      // goroutines that only compute

	// Read-write locks have one of these two.
	writeEvery int // each worker writes once in so many operations
	writers    int // so many workers only write, and the rest only read

	// Queues.
	receivers   int
	capacity    int
	cancellable bool // every call has a context that could end
}

// An activity is what a worker does inside a hold, or between two.
type activity struct {
	kind   kind
	length time.Duration
	varies bool // the length is a mean, of an exponential distribution
	every  int  // what kind adds to computing is done once in so many times
}

type kind uint8

// All but sleeps and blocks compute for the activity's length as well.
const (
	computes kind = iota
	touches       // the cache lines that the lock guards
	allocates
	calls // the kernel
	yields
	asks // another goroutine, and waits for its answer
	sleeps
	blocks // in a system call, as file I/O does
)

var kindNames = [...]string{"compute", "touch", "alloc", "syscall", "yield", "ask", "sleep", "block"}

// A family is the kind of object that a load is for.
type family int

const (
	mutexes family = iota
	rwMutexes
	queues
)

type dice struct{ *rand.Rand }

// between draws evenly on a logarithmic scale.
func (d dice) between(least, most int) int {
	return int(math.Round(float64(least) * math.Pow(float64(most)/float64(least), d.Float64())))
}

func (d dice) oneIn(n int) bool { return d.IntN(n) == 0 }

func oneOf[T any](d dice, values ...T) T { return values[d.IntN(len(values))] }

func (d dice) activity(kinds ...kind) activity {
	a := activity{kind: oneOf(d, kinds...), varies: d.oneIn(3), every: 1}
	if !d.oneIn(6) {
		a.length = time.Duration(d.between(10, 50_000))
	}
	if a.kind == sleeps || a.kind == blocks {
		a.length = time.Duration(d.between(10, 1000)) * time.Microsecond
	}
	if a.kind != computes && a.kind != touches && d.oneIn(4) {
		a.every = d.between(10, 1000)
	}
	return a
}

func draw(f family, seed uint64, number int) load {
	d := dice{rand.New(rand.NewPCG(seed, uint64(number)))}
	l := load{
		workers: d.between(2, oneOf(d, 16, 256, 4096)),
		hold:    d.activity(computes, computes, computes, computes, touches, touches, allocates, calls, yields, asks, sleeps, blocks),
		think:   d.activity(computes, computes, computes, computes, computes, allocates, calls, yields, sleeps),
		objects: 1,
	}
	if d.oneIn(4) {
		l.objects = d.between(2, 256)
	}
	if d.oneIn(6) {
		l.burst = d.between(1, 1000)
	}
	if d.oneIn(5) {
		l.neighbours = 1 + d.IntN(4)
	}
	switch {
	case f == mutexes:
		l.writeEvery = 1
	case f == rwMutexes && d.oneIn(4):
		l.writers = d.between(1, l.workers/2)
	case f == rwMutexes:
		l.writeEvery = d.between(1, oneOf(d, 30, 10_000))
	default:
		l.workers /= 2
		l.receivers = oneOf(d, 1, l.workers, d.between(1, 256))
		l.objects = min(l.objects, l.workers, l.receivers)
		l.capacity = d.between(1, oneOf(d, 16, 4096))
		l.cancellable = d.oneIn(3)
	}
	return l
}

func (a activity) String() string {
	text := kindNames[a.kind]
	if a.every > 1 {
		text += fmt.Sprintf(" 1 in %d", a.every)
	}
	switch {
	case a.length == 0 && a.kind == computes:
		return "nothing"
	case a.length == 0:
		return text
	case a.varies:
		return text + " ~" + render.Span(float64(a.length))
	}
	return text + " " + render.Span(float64(a.length))
}

func (l load) String() string {
	var parts []string
	addIf := func(applies bool, text string) {
		if applies {
			parts = append(parts, text)
		}
	}
	isQueue := l.capacity > 0
	addIf(!isQueue, fmt.Sprintf("%d workers, inside: %v, between: %v", l.workers, l.hold, l.think))
	addIf(isQueue, fmt.Sprintf("%d senders: %v, %d receivers: %v, capacity %d", l.workers, l.think, l.receivers, l.hold, l.capacity))
	addIf(l.writeEvery > 1, fmt.Sprintf("1 write in %d", l.writeEvery))
	addIf(l.writers > 0, fmt.Sprintf("%d only write", l.writers))
	addIf(l.objects > 1, fmt.Sprintf("spread over %d", l.objects))
	addIf(l.burst > 0, fmt.Sprintf("bursts of %d", l.burst))
	addIf(l.neighbours > 0, fmt.Sprintf("%d busy neighbours", l.neighbours))
	addIf(l.cancellable, "cancellable")
	return strings.Join(parts, ", ")
}
