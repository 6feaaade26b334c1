package hunt

import (
	"cmp"
	"maps"
	"slices"

	"github.com/spinwright/spinwright/internal/notice"
	"github.com/spinwright/spinwright/internal/try/advice"
	"github.com/spinwright/spinwright/internal/wait/deadlock"
)

// hasNoWriter reports whether neither the source nor the tests lock a class exclusively.
func (e *evidence) hasNoWriter(a deadlock.Access) bool {
	return e.classOf(a).ReadOnly && !e.written[e.classOf(a).ID]
}

// stands reports whether nothing has refuted a report.
func (e *evidence) stands(r deadlock.Report) bool {
	var holds, handedOver int
	for i, p := range r.Parts {
		for _, h := range p.Holds {
			if holds++; e.isHandedOver(h) {
				handedOver++
			}
		}
		if next := r.Parts[(i+1)%len(r.Parts)]; r.Certainty == deadlock.Cycle && p.Wanted.Shared && next.Holds[0].Shared && e.hasNoWriter(p.Wanted) {
			return false
		}
	}
	// What the runtime has proved is so, whoever might have released the lock.
	return handedOver == 0 || r.Proved
}

// proofs counts the reports that a package has given, and that the user will see.
func (e *evidence) proofs(pkg string, rules Rules) (n int) {
	e.mu.Lock()
	defer e.mu.Unlock()
	for _, s := range e.sightings {
		if s.packages[pkg] && (s.idle == 0 || rules.Strict) && e.stands(s.Report) && len(rules.matching(s.Report)) == 0 {
			n++
		}
	}
	return n
}

// matching returns the indices of the rules that silence a report.
func (rules Rules) matching(r deadlock.Report) (indices []int) {
	for i, rule := range rules.Ignore {
		if rule.MatchString(r.Text("")) {
			indices = append(indices, i)
		}
	}
	return indices
}

// A pair is two classes, of which the first is held while the second is wanted.
type pair [2]string

func (e *evidence) pairsIn(r deadlock.Report) (pairs []pair) {
	for _, p := range r.Parts {
		for _, h := range p.Holds {
			if p.Waits == deadlock.Lock {
				pairs = append(pairs, pair{e.classOf(h).ID, e.classOf(p.Wanted).ID})
			}
		}
	}
	return pairs
}

// classCycles returns those in the order of the classes, the shortest first.
func (e *evidence) classCycles() (reports []deadlock.Report) {
	unwritten := map[string]bool{}
	order := deadlock.Order[string, deadlock.Part]{NoWriter: func(class string) bool { return unwritten[class] }}
	use := func(a deadlock.Access) deadlock.Use[string] {
		unwritten[e.classOf(a).ID] = e.hasNoWriter(a)
		return deadlock.Use[string]{Lock: e.classOf(a).ID, Shared: a.Shared}
	}
	for _, key := range slices.Sorted(maps.Keys(e.nestings)) {
		nesting := e.nestings[key]
		wanted := nesting[len(nesting)-1]
		holds := slices.DeleteFunc(slices.Clone(nesting[:len(nesting)-1]), func(h deadlock.Access) bool { return use(h).Lock == "" || e.isHandedOver(h) })
		step := deadlock.Step[string]{Wanted: use(wanted)}
		for _, h := range holds {
			step.Holds = append(step.Holds, use(h))
		}
		for _, h := range holds {
			// Two locks of one class go by the single locks.
			if step.Held = use(h); step.Wanted.Lock == "" || step.Held.Lock == step.Wanted.Lock || order.Knows(&step) {
				continue
			}
			if _, cycle := order.Add(&step, deadlock.Part{Holds: []deadlock.Access{h}, Waits: deadlock.Lock, Wanted: wanted}); cycle != nil {
				r := deadlock.Report{Certainty: deadlock.Class}
				for _, edge := range cycle {
					r.Parts = append(r.Parts, edge.Data)
				}
				reports = append(reports, r)
			}
		}
	}
	slices.SortStableFunc(reports, func(a, b deadlock.Report) int { return len(a.Parts) - len(b.Parts) })
	return reports
}

// conclude gives the surest reports first.
func (e *evidence) conclude(rules Rules, relative func(string) string) *advice.Hunt {
	e.mu.Lock()
	defer e.mu.Unlock()
	result, used := &advice.Hunt{Seed: rules.Seed}, map[int]bool{}
	shown, covered := map[pair]bool{}, map[pair]bool{} // the second has those of the reports that are silenced too
	give := func(r deadlock.Report) {
		pairs, r := e.pairsIn(r), shortened(r, relative)
		matching := rules.matching(r)
		for _, i := range matching {
			used[i] = true
		}
		for _, p := range pairs {
			covered[p], shown[p] = true, shown[p] || len(matching) == 0
		}
		if len(matching) > 0 {
			result.Ignored++
		} else {
			result.Reports = append(result.Reports, r)
		}
	}
	sightings := slices.SortedFunc(maps.Values(e.sightings), func(a, b *sighting) int {
		return cmp.Or(min(a.idle, 1)-min(b.idle, 1), -cmp.Compare(a.Certainty, b.Certainty), cmp.Compare(a.Key(), b.Key()))
	})
	for _, s := range sightings {
		switch {
		case !e.stands(s.Report):
		case s.idle > 0 && !rules.Strict && len(rules.matching(shortened(s.Report, relative))) == 0:
			result.Idle += s.idle
		default:
			give(s.Report)
		}
	}
	// One order that is wrong closes many cycles, and mending it opens them all.
	for _, r := range e.classCycles() {
		pairs := e.pairsIn(r)
		if !slices.ContainsFunc(pairs, func(p pair) bool { return shown[p] }) && slices.ContainsFunc(pairs, func(p pair) bool { return !covered[p] }) {
			give(r)
		}
	}
	for i, rule := range rules.Ignore {
		if !used[i] {
			result.Warnings = append(result.Warnings, notice.Notice{Kind: notice.IdleRule, Name: rule.String()})
		}
	}
	return result
}

// shortened returns a copy of a report, with its paths as the user would give them.
func shortened(r deadlock.Report, relative func(string) string) deadlock.Report {
	r.Parts = slices.Clone(r.Parts)
	for i := range r.Parts {
		r.Parts[i].Holds, r.Parts[i].Started.File = slices.Clone(r.Parts[i].Holds), relative(r.Parts[i].Started.File)
	}
	for _, a := range r.Accesses() {
		a.Stack = slices.Clone(a.Stack)
		for i := range a.Stack {
			a.Stack[i].File = relative(a.Stack[i].File)
		}
	}
	return r
}
