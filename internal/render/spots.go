package render

import (
	"cmp"
	"fmt"
	"regexp"

	"golang.org/x/perf/benchunit"

	"github.com/spinwright/spinwright/internal/try/advice"
)

var folders, majorVersion = regexp.MustCompile(`^[^\[(]*/`), regexp.MustCompile(`/v\d+\.`)

// shortFunction leaves out the folders of a function's package, and its module's major version.
func shortFunction(name string) string {
	return folders.ReplaceAllString(majorVersion.ReplaceAllString(name, "."), "")
}

func (d *Doc) others(others []*advice.Other) {
	if len(others) == 0 {
		return
	}
	table := [][]string{{"other hot spot", "at", "waiting", "kind", "cause"}}
	for _, o := range others {
		table = append(table, []string{shortFunction(o.Name), o.Position, fmt.Sprintf("%.0f%%", 100*o.WaitShare), o.Kind, map[bool]string{true: "measured", false: "inferred"}[o.Measured]})
	}
	d.Table(table)
	d.Gap()
	for _, o := range others {
		d.Line(fmt.Sprintf("%s: %s. %s.", shortFunction(o.Name), Notice(o.Cure), capital(evidence(o))))
	}
	d.Gap()
}

// evidence says what was measured of a hot spot, and what was inferred.
func evidence(o *advice.Other) string {
	part := fmt.Sprintf("%.0f%% of the time of %s", 100*o.Part, cmp.Or(o.HotIn, "the profiles"))
	switch {
	case o.Gain != nil:
		return fmt.Sprintf("with padding, %s is %.2f times as fast", o.Benchmark, o.Times)
	case o.Kind == advice.FalseSharing:
		return "it takes " + part + ", and its elements are shorter than a cache line; that they share one is inferred"
	case o.Kind == advice.Atomic && o.Measured:
		return "it takes " + part + ", beyond what it takes on one CPU"
	case o.Kind == advice.Atomic:
		return "it takes " + part + "; that every CPU writes to this very word is inferred"
	case o.Measured:
		return "it takes " + part
	}
	return "it takes " + part + "; that this is contention is inferred"
}

func (d *Doc) holds(holds []advice.Held) {
	const mostRows = 10
	if len(holds) == 0 {
		return
	}
	var total float64
	for _, h := range holds {
		total += h.Nanoseconds
	}
	table := [][]string{{"lock", "mode", "taken at", "held", "holds", "each"}}
	for _, h := range holds[:min(len(holds), mostRows)] {
		table = append(table, []string{
			cmp.Or(h.Lock, "in "+shortFunction(h.Function)), h.Mode, h.Position,
			fmt.Sprintf("%.0f%%", 100*h.Nanoseconds/max(total, 1)), benchunit.Scale(h.Holds, benchunit.Decimal), Span(h.Nanoseconds / h.Holds),
		})
	}
	if d.Table(table); len(holds) > mostRows {
		d.Line("and " + count(len(holds)-mostRows, "more line"))
	}
	d.Gap()
}

func holdsTimed(res *advice.Result) string {
	during := count(res.Passed+res.Failed, "test")
	if res.Source == advice.Load {
		during = "one run of the load"
	} else if res.Profiled > 0 {
		during = count(res.Profiled, "benchmark")
	}
	covered := fmt.Sprintf("%s, with %d of %s timed", during, res.Watched, count(len(res.Locks), "lock"))
	if len(res.Holds) == 0 {
		return "no hold was long or frequent enough to be sampled in " + covered
	}
	return "these are the holds of " + covered + "; for their stacks, run " + CommandLine([]string{"go", "tool", "pprof", res.HoldsFile})
}
