//go:build lockdebug

package lockdebug

import (
	"errors"
	"fmt"
	"hash/maphash"
	"os"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/spinwright/spinwright/internal/sys/clock"
	"github.com/spinwright/spinwright/internal/sys/goid"
)

// grace is how long another goroutine has to end a hold that a suspicion rests on. It is ten
// of Go's time slices, and short enough for a test that deadlocks to say why before it is given up.
const grace = 100 * time.Millisecond

// A suspicion is a finding that has been neither reported nor dismissed.
type suspicion struct {
	what  string
	steps []step
	again *lock   // that is taken again, or nil
	cycle []*edge // or nil
	over  bool
}

// A step is one goroutine's part in a deadlock.
type step struct {
	holds, wants uintptr
	held, wanted acquisition
}

var (
	// The same code with other locks is the same finding, so these are hashes of stacks.
	reported  = map[uint64]bool{}
	suspected = map[uint64]bool{}
	seed      = maphash.MakeSeed()
)

// mostReports is more than anyone will read.
const mostReports = 1000

func takenAgain(held, wanted *hold) *suspicion {
	if held.lock.takenAgain || held.lock.handedOver {
		return nil
	}
	what := [2][2]string{
		Exclusive: {Exclusive: "a goroutine locks a lock twice", Shared: "a goroutine read-locks a lock that it has locked"},
		Shared: {
			Exclusive: "a goroutine locks a lock that it has read-locked",
			Shared:    "a goroutine read-locks a lock twice, and would wait for ever if a writer came between",
		},
	}[held.mode][wanted.mode]
	address := held.lock.address
	return &suspicion{what: what, again: held.lock, steps: []step{{address, address, held.acquisition, wanted.acquisition}}}
}

func cycle(edges []*edge) *suspicion {
	s := &suspicion{what: fmt.Sprintf("%d locks are taken in an order that forms a cycle", len(edges)), cycle: edges}
	for _, e := range edges {
		s.steps = append(s.steps, step{e.from.address, e.to.address, e.held, e.wanted})
	}
	return s
}

// key does not depend on where a cycle begins.
func (s *suspicion) key() (sum uint64) {
	for _, st := range s.steps {
		sum += maphash.Comparable(seed, [2][32]uintptr{st.held.stack, st.wanted.stack})
	}
	return sum
}

// suspect keeps a finding, which may be nil, with the hold that it rests on.
func suspect(h *hold, s *suspicion) {
	if s == nil || reported[s.key()] || suspected[s.key()] || len(reported) >= mostReports {
		return
	}
	suspected[s.key()] = true
	h.suspicions = append(h.suspicions, s)
	// The timer is never stopped: one of a synctest bubble may not be touched from outside it.
	clock.AfterFunc(grace, func() {
		mu.Lock()
		defer mu.Unlock()
		s.report()
	})
}

// confirmIfStuck stands in for suspect's timer in a synctest bubble, whose clock stands still during a wait that
// cannot be cancelled. Nothing in a bubble can sleep in real time, so it polls.
func confirmIfStuck(id uint64, wanted *hold) {
	for watch, over := clock.Start(), false; !over; runtime.Gosched() {
		mu.Lock()
		if g := goroutines[id]; g == nil || g.wants != wanted {
			over = true
		} else if over = watch.Elapsed() >= grace; over {
			for _, h := range g.holds {
				h.confirm()
			}
		}
		mu.Unlock()
	}
}

func (h *hold) confirm() {
	for _, s := range h.suspicions {
		s.report()
	}
}

func (h *hold) dismiss() {
	for _, s := range h.suspicions {
		s.end()
	}
}

// end reports whether s was still open.
func (s *suspicion) end() bool {
	if s.over {
		return false
	}
	s.over = true
	delete(suspected, s.key())
	return true
}

func (s *suspicion) report() {
	if !s.end() || s.again != nil && s.again.takenAgain || slices.ContainsFunc(s.cycle, (*edge).isDisowned) {
		return
	}
	if s.again != nil {
		s.again.takenAgain = true
	}
	reported[s.key()] = true
	var text strings.Builder
	fmt.Fprintf(&text, "spinwright: possible deadlock: %s\n", s.what)
	for _, st := range s.steps {
		fmt.Fprintf(&text, "\ngoroutine %d %s %#x here:\n%s", st.held.goroutine, st.held.verb(), st.holds, st.held.trace())
		fmt.Fprintf(&text, "and then, while it held that, %s %#x here:\n%s", st.wanted.verb(), st.wants, st.wanted.trace())
	}
	fmt.Fprintln(os.Stderr, text.String())
	keepCopy(text.String())
}

var copies = os.Getenv(CopiesVariable)

// keepCopy writes a report to a new file, if a folder was named for that.
func keepCopy(report string) {
	if copies == "" {
		return
	}
	f, err := os.CreateTemp(copies, "")
	if err == nil {
		_, err = f.WriteString(report)
		err = errors.Join(err, f.Close())
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "spinwright:", err)
	}
}

func (a *acquisition) verb() string {
	if a.mode == Shared {
		return "read-locked"
	}
	return "locked"
}

// trace is laid out as the runtime's are, so that editors find its lines.
func (a *acquisition) trace() string {
	depth := slices.Index(a.stack[:], 0)
	if depth < 0 {
		depth = len(a.stack)
	}
	var text strings.Builder
	frames := runtime.CallersFrames(a.stack[:depth])
	for more := depth > 0; more; {
		var f runtime.Frame
		f, more = frames.Next()
		if !isPlumbing(f.Function) {
			fmt.Fprintf(&text, "%s()\n\t%s:%d\n", f.Function, f.File, f.Line)
		}
	}
	return text.String()
}

// isPlumbing is true of the runtime's frames, and of the closures through which our fast paths inline.
func isPlumbing(function string) bool {
	return strings.HasPrefix(function, "runtime.") || strings.HasSuffix(function, "/internal/raw.Inline") ||
		strings.Contains(function, "Lock.func") && (strings.Contains(function, "(*RWMutex).") || strings.Contains(function, "(*Sharded)."))
}

// Holders says who holds the lock that the caller is waiting for: where each took it, and where it is now.
func Holders() string {
	const mostHolders = 8
	var holders []acquisition
	id := goid.Get()
	mu.Lock()
	if g := goroutines[id]; g != nil && g.wants != nil {
		for _, h := range g.wants.lock.holds[:min(len(g.wants.lock.holds), mostHolders)] {
			holders = append(holders, h.acquisition)
		}
	}
	mu.Unlock()

	var text strings.Builder
	stacks := allStacks()
	for _, h := range holders {
		fmt.Fprintf(&text, "\nThe lock is held by goroutine %d, which %s it here:\n%s", h.goroutine, h.verb(), h.trace())
		heading := fmt.Sprintf("goroutine %d ", h.goroutine)
		if i := slices.IndexFunc(stacks, func(s string) bool { return strings.HasPrefix(s, heading) }); i >= 0 {
			fmt.Fprintf(&text, "It is now here:\n%s\n", strings.TrimSpace(stacks[i]))
		} else {
			text.WriteString("It has ended since.\n")
		}
	}
	return text.String()
}

func allStacks() []string {
	for size := 64 << 10; ; size *= 2 {
		buf := make([]byte, size)
		if n := runtime.Stack(buf, true); n < size {
			return strings.Split(string(buf[:n]), "\n\n")
		}
	}
}
