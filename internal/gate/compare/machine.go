package compare

import (
	"slices"
	"strings"

	"github.com/spinwright/spinwright/internal/gate/benchin"
	"github.com/spinwright/spinwright/internal/notice"
)

// A Difference is a configuration line that does not have one value on both sides.
type Difference struct {
	Key    string // Procs, or one of benchin.MachineKeys
	Values [2][]string
}

// Procs is the key for the "-8" that ends the names.
const Procs = "GOMAXPROCS"

func (res *Result) checkMachines(before, after *benchin.Set, o Options) {
	for _, key := range benchin.MachineKeys {
		a, b := before.Machine[key], after.Machine[key]
		switch {
		case len(a) > 1 || len(b) > 1 || len(a) > 0 && len(b) > 0 && a[0] != b[0]:
			if !o.AnyMachine {
				res.Machines = append(res.Machines, Difference{key, [2][]string{a, b}})
			}
		case key == "cpu" && len(a) != len(b) && len(before.Keys) > 0 && len(after.Keys) > 0:
			res.Warnings = append(res.Warnings, notice.Notice{Kind: notice.OneCPUUnnamed})
		case key == "cpu" && len(a)+len(b) == 0 && !o.AnyMachine:
			res.Warnings = append(res.Warnings, notice.Notice{Kind: notice.NoCPUNamed})
		}
	}
}

// align matches rows whose keys differ for no reason of the benchmarks' own.
func (res *Result) align(before, after *benchin.Set, o Options) (_, _ *benchin.Set) {
	pkg := func(k benchin.Key) string { return k.Package }
	a, oneA := only(before, pkg)
	b, oneB := only(after, pkg)
	if oneA && oneB && a != b && (a == "" || b == "") { // a header was cut off
		name := func(k benchin.Key) benchin.Key { k.Package = a + b; return k }
		before, after = rekey(before, name), rekey(after, name)
	}
	suffix := func(k benchin.Key) string { return benchin.ProcsSuffix(k.Name) }
	a, oneA = only(before, suffix)
	b, oneB = only(after, suffix)
	if !oneA || !oneB || a == b {
		return before, after
	}
	renamed := rekey(before, func(k benchin.Key) benchin.Key { k.Name = strings.TrimSuffix(k.Name, a) + b; return k })
	if !slices.ContainsFunc(renamed.Keys, func(k benchin.Key) bool { return after.Values[k] != nil }) {
		return before, after
	}
	if !o.AnyMachine {
		res.Machines = append(res.Machines, Difference{Procs, [2][]string{{a}, {b}}})
		return before, after
	}
	return renamed, after
}

// rekey returns a copy of s under other keys.
func rekey(s *benchin.Set, f func(benchin.Key) benchin.Key) *benchin.Set {
	out := *s
	out.Keys, out.Values = nil, map[benchin.Key][]float64{}
	for _, key := range s.Keys {
		out.Keys, out.Values[f(key)] = append(out.Keys, f(key)), s.Values[key]
	}
	return &out
}

// only returns the value of f if it is the same for every key.
func only(s *benchin.Set, f func(benchin.Key) string) (string, bool) {
	if len(s.Keys) == 0 {
		return "", false
	}
	first := f(s.Keys[0])
	return first, !slices.ContainsFunc(s.Keys, func(k benchin.Key) bool { return f(k) != first })
}
