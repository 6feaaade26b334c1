//go:build lockdebug

package lockdebug

import (
	"encoding/json"
	"fmt"
	"io"
	"math/bits"
	"runtime/pprof"
	"slices"
	"strings"
	"time"

	"github.com/spinwright/spinwright/internal/sys/clock"
	"github.com/spinwright/spinwright/internal/sys/goid"
	"github.com/spinwright/spinwright/internal/wait/deadlock"
)

// abandoned has, for each site, a hold whose lock was freed or reset before it was released.
var abandoned = map[site]deadlock.Access{}

func (l *lock) abandonHolds() {
	for _, h := range l.holds {
		if _, known := abandoned[h.siteKey()]; !known && len(abandoned) < mostReports {
			abandoned[h.siteKey()] = h.access(l)
		}
	}
}

// proveLeaks has the collector mark the goroutines that nothing can wake, if this runtime can.
func proveLeaks() {
	if profile := pprof.Lookup("goroutineleak"); profile != nil {
		_ = profile.WriteTo(io.Discard, 1) // which does not fail
	}
}

// dump returns the stacks of all goroutines.
func dump() (text string, truncated bool) {
	const runtimesLimit = 64 << 20
	var stacks strings.Builder
	_ = pprof.Lookup("goroutine").WriteTo(&stacks, 2) // a Builder does not fail
	return stacks.String(), stacks.Len() >= runtimesLimit
}

// look returns the scene, with the holds and waits that began before the dump. It leaves out
// those that may be handed over, and keeps only a few at a site where nobody waits.
func look() *deadlock.Scene {
	proveLeaks()
	mu.Lock()
	upTo := calls
	mu.Unlock()
	s := new(deadlock.Scene)
	s.Dump, s.Truncated = dump()
	mu.Lock()
	defer mu.Unlock()
	s.Calls = calls
	awaited, shown := map[*lock]bool{}, map[site]int{}
	for _, g := range goroutines {
		if w := g.wants; w != nil && w.serial <= upTo {
			s.Wants, awaited[w.lock] = append(s.Wants, w.access(w.lock)), true
		}
	}
	const mostAtASite = 64 // of which any may be the one whose goroutine has ended
	for _, g := range goroutines {
		for _, h := range g.holds {
			if key := h.siteKey(); h.serial <= upTo && !handedOver[key] && (awaited[h.lock] || shown[key] < mostAtASite) {
				s.Holds = append(s.Holds, h.access(h.lock))
				shown[key]++
			}
		}
	}
	for key, a := range abandoned {
		if !handedOver[key] {
			s.Holds = append(s.Holds, a)
		}
	}
	return s
}

// Look returns the present scene as JSON. It is for the package that probe adds to a module's tests.
func Look() []byte {
	text, _ := json.Marshal(look()) // it is only numbers and strings
	return text
}

// The patrol looks at the scene when a hold or a wait has lasted 1, 2, 4 and so on of its rounds, and reports what two looks show.
// A look stops the world, and may collect garbage. After the last, the patrol's timer is gone, and
// the runtime can tell again that all goroutines are asleep.
const (
	roundTime = 500 * time.Millisecond
	lastLook  = 256 // rounds
)

var (
	round        uint64
	seenBefore   map[string]bool // the findings of the last look
	isPatrolling bool
)

// keepPatrolling does nothing in a synctest bubble, whose timer would be on the bubble's clock.
func keepPatrolling() {
	if !isPatrolling && !clock.Bubbled() {
		isPatrolling = true
		clock.AfterFunc(roundTime, patrol)
	}
}

func patrol() {
	makeRound()
	mu.Lock()
	defer mu.Unlock()
	isPatrolling = false
	for h := range everyHold {
		if h.age() < lastLook {
			keepPatrolling()
			return
		}
	}
}

// age is in whole rounds.
func (h *hold) age() uint64 { return max(round-h.round, 1) - 1 }

// everyHold includes those that are only wanted.
func everyHold(yield func(*hold) bool) {
	for _, g := range goroutines {
		if g.wants != nil && !yield(g.wants) || slices.ContainsFunc(g.holds, func(h *hold) bool { return !yield(h) }) {
			return
		}
	}
}

func makeRound() {
	mu.Lock()
	round++
	isDue := false
	for h := range everyHold {
		isDue = isDue || h.age() <= lastLook && bits.OnesCount64(h.age()) == 1
	}
	mu.Unlock()
	if isDue {
		showStuck((deadlock.Judge{}).Findings(look()))
	}
}

// showStuck keeps to what has to do with a lock. A program may leave other goroutines behind on purpose.
func showStuck(findings []deadlock.Finding) {
	mu.Lock()
	defer mu.Unlock()
	seen := map[string]bool{}
	for _, f := range findings {
		hasLock := slices.ContainsFunc(f.Accesses(), func(a *deadlock.Access) bool { return a.Lock != 0 })
		sighting := fmt.Sprint(f.Key(), f.Parts[0].Goroutine)
		if seen[sighting] = true; hasLock && seenBefore[sighting] && !printed[f.Key()] && len(printed) < mostReports {
			show(f.Report)
		}
	}
	seenBefore = seen
}

// Holders says who holds the lock that the caller is waiting for: where each took it, and where it is now.
func Holders() string {
	const mostHolders = 8
	var holders []deadlock.Access
	id := goid.Get()
	mu.Lock()
	if g := goroutines[id]; g != nil && g.wants != nil {
		for _, h := range g.wants.lock.holds[:min(len(g.wants.lock.holds), mostHolders)] {
			holders = append(holders, h.access(h.lock))
		}
	}
	mu.Unlock()

	var text strings.Builder
	stacks, _ := dump()
	all := deadlock.ParseDump(stacks)
	for _, h := range holders {
		fmt.Fprintf(&text, "\nThe lock is held by goroutine %d, which took it here:\n%s", h.Goroutine, deadlock.Trace(h.Stack))
		if i := slices.IndexFunc(all, func(g *deadlock.Goroutine) bool { return g.ID == h.Goroutine }); i >= 0 {
			fmt.Fprintf(&text, "It is now here, in the state %q:\n%s", all[i].State, deadlock.Trace(all[i].Stack))
		} else {
			text.WriteString("It has ended since.\n")
		}
	}
	return text.String()
}
