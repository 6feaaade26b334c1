package hunt

import (
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/spinwright/spinwright/internal/try/locks"
	"github.com/spinwright/spinwright/internal/wait/deadlock"
)

// evidence is what all the processes have shown. Nothing is concluded until the end, since a later run may refute an earlier.
type evidence struct {
	mu      sync.Mutex
	resolve func([]locks.Frame) locks.Class
	classes map[string]locks.Class // by stack

	sightings  map[string]*sighting // by the report's key
	nestings   map[string][]deadlock.Access
	handedOver map[string]bool // by place
	written    map[string]bool // classes that were locked exclusively
	taken      map[*locks.Lock]bool
}

// A sighting is the surest report of one fault.
type sighting struct {
	deadlock.Report
	idle     int // goroutines, if that is all that it ever showed
	packages map[string]bool
}

func newEvidence(resolve func([]locks.Frame) locks.Class) *evidence {
	return &evidence{
		resolve: resolve, classes: map[string]locks.Class{}, sightings: map[string]*sighting{}, nestings: map[string][]deadlock.Access{},
		handedOver: map[string]bool{}, written: map[string]bool{}, taken: map[*locks.Lock]bool{},
	}
}

// classOf needs mu, as do the other methods that do not take it.
func (e *evidence) classOf(a deadlock.Access) locks.Class {
	key := fmt.Sprint(a.Stack)
	class, known := e.classes[key]
	if !known {
		var stack []locks.Frame
		for _, f := range a.Stack {
			stack = append(stack, locks.Frame{Function: f.Function, File: f.File, Line: f.Line})
		}
		class = e.resolve(stack)
		e.classes[key] = class
	}
	return class
}

func (e *evidence) named(a deadlock.Access) deadlock.Access {
	class := e.classOf(a)
	a.Name, a.Wrapped = class.Name, class.Wrapped
	return a
}

// placeOf is the same for all holds of one class that the user's code begins on one line.
func (e *evidence) placeOf(a deadlock.Access) string {
	return fmt.Sprint(e.classOf(a).ID, e.named(a).At(), a.Shared)
}

func (e *evidence) nameLocked(r deadlock.Report) {
	for _, a := range r.Accesses() {
		if a.Lock != 0 {
			*a = e.named(*a)
		} else {
			a.Wrapped = e.classOf(*a).Foreign
		}
	}
}

func (e *evidence) name(r deadlock.Report) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.nameLocked(r)
}

func (e *evidence) isHandedOver(hold deadlock.Access) bool { return e.handedOver[e.placeOf(hold)] }

// judge returns a scene's findings, with their names.
func (e *evidence) judge(s *deadlock.Scene, still bool) []deadlock.Finding {
	e.mu.Lock()
	defer e.mu.Unlock()
	findings := deadlock.Judge{HandedOver: e.isHandedOver, Still: still}.Findings(s)
	for _, f := range findings {
		e.nameLocked(f.Report)
	}
	return findings
}

func (e *evidence) add(p *process, isShaken bool) {
	e.mu.Lock()
	defer e.mu.Unlock()
	idle := map[string]int{}
	for _, f := range p.firm() {
		switch {
		case isShaken && (f.Idle || f.Failed && mayBeLeftBehind(f.Report)):
			e.sight(p.pkg, f.Report, 1)
		case f.Idle && !f.Failed:
			idle[f.Key()] += 1 + f.Parts[0].Alike
			e.sight(p.pkg, f.Report, idle[f.Key()])
		default:
			e.sight(p.pkg, f.Report, 0)
		}
	}
	for _, log := range p.logs {
		e.addLog(p.pkg, log)
	}
}

// mayBeLeftBehind reports whether a test that gave up early could be all that is wrong: every hold is its own, and it has ended.
func mayBeLeftBehind(r deadlock.Report) bool {
	return !slices.ContainsFunc(r.Parts, func(p deadlock.Part) bool {
		return slices.ContainsFunc(p.Holds, func(h deadlock.Access) bool {
			return p.Waits == deadlock.Lock || !strings.HasSuffix(h.At().File, "_test.go")
		})
	})
}

func (e *evidence) addLog(pkg string, log []deadlock.Event) {
	var sites []deadlock.Access
	for _, event := range log {
		switch {
		case event.Site != nil:
			sites = append(sites, e.named(*event.Site))
			class := e.classOf(*event.Site)
			e.written[class.ID] = e.written[class.ID] || !event.Site.Shared
			for _, l := range class.Locks {
				e.taken[l] = true
			}
		case event.Report != nil:
			e.nameLocked(*event.Report)
			e.sight(pkg, *event.Report, 0)
		case event.HandedOver != nil:
			e.handedOver[e.placeOf(sites[*event.HandedOver])] = true
		default:
			var nesting []deadlock.Access
			var key string
			for _, site := range event.Nesting {
				nesting, key = append(nesting, sites[site]), key+e.placeOf(sites[site])+"\n"
			}
			if e.nestings[key] == nil {
				e.nestings[key] = nesting
			}
		}
	}
}

func (e *evidence) sight(pkg string, r deadlock.Report, idle int) {
	s := e.sightings[r.Key()]
	switch {
	case s == nil:
		s = &sighting{Report: r, idle: idle, packages: map[string]bool{}}
		e.sightings[r.Key()] = s
	case s.idle > 0 && idle > 0:
		s.idle = max(s.idle, idle)
	case idle == 0 && (s.idle > 0 || s.Certainty != deadlock.Stuck && r.Certainty == deadlock.Stuck):
		s.Report, s.idle = r, 0
	}
	s.packages[pkg] = true
}
