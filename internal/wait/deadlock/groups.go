package deadlock

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
)

// A Finding is a report of what is stuck, with what that means for the tests.
type Finding struct {
	Report
	// Idle says that its goroutines only wait on a channel, and hold up nothing.
	Idle bool
	// Failed says that they come from a test that has failed.
	Failed bool
	// Hangs says that they come from a test that waits too, and Hopeless that the collector has proved that test stuck.
	Hangs, Hopeless bool
	Test            string // the name of that test, or ""
}

// findings groups the parts in two steps.
//
//  1. A lock joins its waiters and its holders.
//  2. The runtime does not tell who shares a channel. So a goroutine that has nothing to do with
//     a lock joins its relatives: those that come from the same test, or the same goroutine that has ended.
func (t *trial) findings() (found []Finding) {
	parts := t.parts(func(g *Goroutine) bool { return t.stuck[g.ID] })
	joined := partition{}
	for _, p := range parts {
		for _, h := range t.holders[p.Wanted.Lock] {
			if parts[h.Goroutine] != nil {
				joined.join(p.Goroutine, h.Goroutine)
			}
		}
	}
	ids := slices.Sorted(maps.Keys(parts))
	first := map[uint64]uint64{} // of each family; one that has to do with a lock, if there is one
	for _, id := range ids {
		if family := t.family(id); first[family] == 0 || parts[id].hasLock() && !parts[first[family]].hasLock() {
			first[family] = id
		}
	}
	for _, id := range ids {
		if !parts[id].hasLock() {
			joined.join(id, first[t.family(id)])
		}
	}
	groups := map[uint64][]Part{}
	for _, id := range ids {
		groups[joined.find(id)] = append(groups[joined.find(id)], *parts[id])
	}
	for _, id := range slices.Sorted(maps.Keys(groups)) {
		found = append(found, t.describe(groups[id])...)
	}
	return found
}

func (p *Part) hasLock() bool { return p.Waits == Lock || len(p.Holds) > 0 }

// parts returns one for each goroutine that is chosen, and for each that has ended with a hold for good.
func (t *trial) parts(chosen func(*Goroutine) bool) map[uint64]*Part {
	parts, awaited := map[uint64]*Part{}, map[uint64]bool{}
	for _, g := range t.all {
		if !chosen(g) || g.isHarness() {
			continue
		}
		p := &Part{Goroutine: g.ID, Waits: g.waits(), Wanted: Access{Stack: Trim(g.Stack)}}
		if started := Trim([]Frame{g.Started}); len(started) > 0 {
			p.Started = started[0]
		}
		if w, wants := t.wants[g.ID]; wants {
			p.Waits, p.Wanted, awaited[w.Lock] = Lock, w, true
		}
		parts[g.ID] = p
	}
	for _, h := range t.Holds {
		if parts[h.Goroutine] == nil && t.hasEnded(h.Goroutine) && (awaited[h.Lock] || t.isForGood(h)) {
			parts[h.Goroutine] = &Part{Goroutine: h.Goroutine}
		}
		if p := parts[h.Goroutine]; p != nil && (awaited[h.Lock] || t.isForGood(h) || !t.stuck[h.Goroutine] && p.Waits != Ended) {
			p.Holds = append(p.Holds, h)
		}
	}
	return parts
}

// family returns the test that a goroutine comes from, or else the first of its ancestors that has ended.
func (t *trial) family(id uint64) uint64 {
	for range len(t.all) { // which bounds the climb, whatever the dump says
		g := t.byID[id]
		if g == nil || g.isTest() || g.Parent == 0 {
			break
		}
		id = g.Parent
	}
	return id
}

// describe returns one finding for a group. If that is idle, it returns one for each place at which some wait.
func (t *trial) describe(group []Part) (found []Finding) {
	f := Finding{Report: t.report(group), Idle: true}
	for _, p := range group {
		family := t.family(p.Goroutine)
		f.Failed = f.Failed || slices.Contains(t.Failed, family)
		if test := t.byID[family]; test != nil && test.isTest() && test.waits() != Busy && !test.isHarness() {
			f.Hangs, f.Hopeless, f.Test = true, f.Hopeless || test.Leaked, cmp.Or(f.Test, t.testName(test))
		}
		f.Idle = f.Idle && p.Waits.isChannel() && len(p.Holds) == 0 && !t.byID[p.Goroutine].isTest()
	}
	waiters := slices.DeleteFunc(slices.Clone(group), func(p Part) bool { return p.Waits == Ended })
	f.Proved = len(waiters) > 0 && !slices.ContainsFunc(waiters, func(p Part) bool { return !t.byID[p.Goroutine].Leaked })
	if !f.Idle {
		return []Finding{f}
	}
	for _, p := range f.Parts {
		found = append(found, Finding{Report: Report{Stuck, []Part{p}, f.Proved}, Idle: true, Failed: f.Failed})
	}
	return found
}

// report puts first the parts that say most, and gives those that are alike as one.
func (t *trial) report(group []Part) Report {
	rank := func(p Part) int {
		g := t.byID[p.Goroutine]
		return slices.Index([]bool{len(p.Holds) > 0, p.Waits == Lock, g != nil && g.isTest(), !p.Waits.isChannel(), true}, true)
	}
	slices.SortStableFunc(group, func(a, b Part) int { return cmp.Compare(rank(a), rank(b)) })
	r, seen := Report{Certainty: Stuck}, map[string]int{}
	for _, p := range group {
		likeness := fmt.Sprint(p.Waits, p.Wanted.Lock, p.Wanted.Stack)
		for _, h := range p.Holds {
			likeness += fmt.Sprint(h.Lock, h.Stack)
		}
		if i, ok := seen[likeness]; ok {
			r.Parts[i].Alike++
		} else {
			seen[likeness], r.Parts = len(r.Parts), append(r.Parts, p)
		}
	}
	return r
}

var testFunction = regexp.MustCompile(`^[^(]*?\.((?:Test|Example|Fuzz)[^./]*)(?:\.|$)`)

// testName looks for the test's function among the ancestors too, since a subtest's may be any.
func (t *trial) testName(g *Goroutine) (name string) {
	for range len(t.all) {
		for _, f := range g.Stack {
			if m := testFunction.FindStringSubmatch(f.Function); m != nil && m[1] != "TestMain" {
				name = m[1]
			}
		}
		if g = t.byID[g.Parent]; g == nil {
			break
		}
	}
	return name
}

// Whereabouts says where the tests of a scene are, and those who hold or want a lock, though none may be stuck.
func Whereabouts(s *Scene) []Part {
	t := Judge{}.try(s)
	var group []Part
	parts := t.parts(func(g *Goroutine) bool {
		_, wants := t.wants[g.ID]
		return g.isTest() || wants || slices.ContainsFunc(s.Holds, func(h Access) bool { return h.Goroutine == g.ID })
	})
	for _, id := range slices.Sorted(maps.Keys(parts)) {
		group = append(group, *parts[id])
	}
	return t.report(group).Parts
}

// A partition is a union-find of goroutines.
type partition map[uint64]uint64

func (p partition) find(id uint64) uint64 {
	if parent, ok := p[id]; ok {
		p[id] = p.find(parent)
		return p[id]
	}
	return id
}

func (p partition) join(a, b uint64) {
	if a, b = p.find(a), p.find(b); a != b {
		p[max(a, b)] = min(a, b)
	}
}
