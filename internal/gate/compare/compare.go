package compare

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
)

const alpha = 0.05

// The outcomes of a comparison.
const (
	Pass         = "pass"
	Fail         = "regressed"
	Inconclusive = "inconclusive"
)

// A Result is a whole comparison.
type Result struct {
	Schema   int      `json:"schema"`
	Outcome  string   `json:"outcome"`
	Reason   string   `json:"reason"`
	Warnings []string `json:"warnings,omitempty"`
	Rows     []*Row   `json:"rows"`

	// Tested counts the rows that the correction allows for.
	Tested   int `json:"-"`
	machines string
}

// Compare judges after against before.
func Compare(before, after *Set, o Options) *Result {
	res := &Result{Schema: 1, Rows: []*Row{}, Warnings: slices.Concat(before.Warnings, after.Warnings)}
	if res.checkMachines(before, after); o.anyMachine {
		res.machines = ""
	}
	before, after = res.align(before, after, o)
	units := maps.Clone(before.units)
	if units == nil {
		units = after.units
	} else {
		maps.Copy(units, after.units)
	}
	cache := pValues{}
	var tested []*Row
	for i, key := range slices.Concat(before.keys, after.keys) {
		if i >= len(before.keys) && before.values[key] != nil {
			continue
		}
		r := &Row{Package: key.Package, Name: key.Name, Unit: key.Unit, Threshold: o.threshold(key.Name), Ignored: o.ignores(key.Name)}
		r.measure(units, before.values[key], after.values[key], cache)
		if res.Rows = append(res.Rows, r); r.Gates() && !r.exact {
			tested = append(tested, r)
		}
	}
	res.Tested = len(tested)

	// Holm's method keeps the chance of any false alarm under alpha.
	slices.SortFunc(tested, func(a, b *Row) int { return cmp.Compare(*a.P, *b.P) })
	cutoff := alpha / float64(max(1, len(tested)))
	for i, r := range tested {
		if *r.P > alpha/float64(len(tested)-i) {
			break
		}
		cutoff = max(cutoff, *r.P)
	}
	for _, r := range res.Rows {
		if r.P == nil {
			continue
		}
		if r.judge(r.exact || *r.P <= cutoff, len(tested)); res.machines != "" {
			r.Verdict, r.Note = Unknown, "different machines"
		}
	}
	res.Conclude()
	return res
}

func (res *Result) checkMachines(before, after *Set) {
	var differences []string
	for _, key := range machineKeys {
		a, b := before.machine[key], after.machine[key]
		switch {
		case len(a) > 1 || len(b) > 1 || len(a) > 0 && len(b) > 0 && a[0] != b[0]:
			differences = append(differences, fmt.Sprintf("%s is %s in %s and %s in %s", key, quoteAll(a), before.Name, quoteAll(b), after.Name))
		case key == "cpu" && len(a) != len(b) && len(before.keys) > 0 && len(after.keys) > 0:
			res.Warnings = append(res.Warnings, "only one side names its CPU, so the machines may differ")
		}
	}
	res.machines = strings.Join(differences, "; ")
}

func quoteAll(values []string) string { return `"` + strings.Join(values, `" and "`) + `"` }

// align matches rows whose keys differ for no reason of the benchmarks' own.
func (res *Result) align(before, after *Set, o Options) (_, _ *Set) {
	pkg := func(k Key) string { return k.Package }
	a, oneA := before.only(pkg)
	b, oneB := after.only(pkg)
	if oneA && oneB && a != b && (a == "" || b == "") { // a header was cut off
		name := func(k Key) Key { k.Package = a + b; return k }
		before, after = before.rekey(name), after.rekey(name)
	}
	suffix := func(k Key) string { return ProcsSuffix(k.Name) }
	a, oneA = before.only(suffix)
	b, oneB = after.only(suffix)
	if !oneA || !oneB || a == b {
		return before, after
	}
	renamed := before.rekey(func(k Key) Key { k.Name = strings.TrimSuffix(k.Name, a) + b; return k })
	if !slices.ContainsFunc(renamed.keys, func(k Key) bool { return after.values[k] != nil }) {
		return before, after
	}
	if !o.anyMachine {
		res.machines = strings.TrimPrefix(res.machines+fmt.Sprintf("; the names end in %q and in %q, so GOMAXPROCS differs", a, b), "; ")
		return before, after
	}
	return renamed, after
}

// Conclude sets the outcome from the rows' verdicts.
func (res *Result) Conclude() {
	counts := map[string]int{}
	var common, gating int
	for _, r := range res.Rows {
		if r.P != nil {
			common++
		}
		if r.Gates() {
			gating++
			counts[r.Verdict]++
		}
	}
	res.Outcome = Inconclusive
	switch {
	case res.machines != "":
		res.Reason = "the results come from different machines: " + res.machines + " (--any-machine compares them anyway)"
	case counts[Regressed] > 0:
		res.Outcome, res.Reason = Fail, fmt.Sprintf("%d of %d rows regressed", counts[Regressed], gating)
	case common == 0:
		res.Reason = "the two sides have no row in common"
	case gating == 0:
		res.Reason = "nothing was compared: every row in common is ignored, or has a unit with no known direction"
	case counts[Unknown] > 0:
		need := SamplesNeeded(res.Tested)
		res.Reason = fmt.Sprintf("too few samples in %d of %d rows: each side needs at least %d samples, so run with -count=%d or more", counts[Unknown], gating, need, need)
	default:
		res.Outcome, res.Reason = Pass, fmt.Sprintf("no regression in %d rows", gating)
	}
}
