package compare

import (
	"fmt"
	"slices"
	"strings"
)

func (res *Result) checkMachines(before, after *Set, o Options) {
	var differences []string
	for _, key := range machineKeys {
		a, b := before.machine[key], after.machine[key]
		switch {
		case len(a) > 1 || len(b) > 1 || len(a) > 0 && len(b) > 0 && a[0] != b[0]:
			differences = append(differences, fmt.Sprintf("%s is %s in %s and %s in %s", key, quoteAll(a), before.Name, quoteAll(b), after.Name))
		case key == "cpu" && len(a) != len(b) && len(before.keys) > 0 && len(after.keys) > 0:
			res.Warnings = append(res.Warnings, "only one side names its CPU, so the machines may differ")
		case key == "cpu" && len(a)+len(b) == 0 && !o.anyMachine:
			res.Warnings = append(res.Warnings, "neither side names its CPU, so the machines may differ; go test names none on Linux arm64, but you can add a line such as \"cpu: Graviton3\"")
		}
	}
	if !o.anyMachine {
		res.machines = strings.Join(differences, "; ")
	}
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
	suffix := func(k Key) string { return procsSuffix(k.Name) }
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
