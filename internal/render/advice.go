package render

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/spinwright/spinwright/internal/gate/compare"
	"github.com/spinwright/spinwright/internal/try/advice"
)

const parallelBenchmark = `func BenchmarkGetParallel(b *testing.B) {
    c := NewCache() // one for all the goroutines, as in production
    b.RunParallel(func(pb *testing.PB) {
        for pb.Next() {
            c.Get("key")
        }
    })
}`

// Advice shows the result of probe try. It ends with the outcome.
func (d *Doc) Advice(res *advice.Result) {
	for _, r := range res.Deadlocks {
		d.Code(deadlock(r))
		d.Gap()
	}
	if len(res.Rows) > 0 {
		d.Line("Old is the module as it is, and new has " + change(res.Raced) + ".")
		d.rows(res.Rows, func(r *compare.Row) bool { return !r.Ignored })
	}
	d.locks(res.Locks)
	if res.Ending == advice.NoBenchmark || res.Ending == advice.NoContention {
		d.Line("A lock shows its cost only while several CPUs want it at once. Write a benchmark in which they do, " +
			"with the mix of calls that your program makes:")
		d.Code(parallelBenchmark)
		d.Gap()
	}
	if len(res.Commands) > 0 {
		d.Line("To adopt the swaps, where ../spinwright stands for your clone of Spinwright:")
		d.Code(strings.Join(each(res.Commands, CommandLine), "\n"))
		d.Gap()
	}
	d.settle(res.Settle)
	if res.Outcome == compare.Inconclusive || res.Outcome == compare.Broken {
		d.Line(capital(string(res.Outcome)) + ": " + AdviceReason(res) + ".")
	} else {
		d.Line(capital(AdviceReason(res)) + ".")
	}
}

// locks has a row for each that is waited for or was tried, and then the reasons.
func (d *Doc) locks(locks []*advice.Lock) {
	const worthARow, worthAReason = 0.01, 0.1 // of the waiting
	anyHot := slices.ContainsFunc(locks, func(l *advice.Lock) bool { return l.Hot })
	table := [][]string{{"lock", "at", "waiting", "advice"}}
	var explained []*advice.Lock
	for _, l := range locks {
		hasRow := l.Hot || anyHot && l.WaitShare >= worthARow
		if hasRow {
			table = append(table, []string{l.Name, l.Position, fmt.Sprintf("%.0f%%", 100*l.WaitShare), l.Advice})
		}
		if l.Hot || hasRow && l.WaitShare >= worthAReason || !anyHot && l.Why == advice.Fixed {
			explained = append(explained, l)
		}
	}
	if anyHot {
		d.Table(table)
		if more := len(locks) + 1 - len(table); more > 0 {
			d.Line(fmt.Sprintf("and %s with under %.0f%% of the waiting", count(more, "more lock"), 100*worthARow))
		}
		d.Gap()
	}
	for _, l := range explained {
		d.Line(explanation(l))
	}
	if len(explained) > 0 {
		d.Gap()
	}
}

func explanation(l *advice.Lock) string {
	what := l.Advice
	if l.Switches() {
		what = "switch to " + l.Advice
	}
	text := fmt.Sprintf("%s: %s. %s.", l.Name, what, capital(lockReason(l)))
	if l.Exported && l.Why != advice.Fixed {
		text += " It is in the exported API, so a swap changes that."
	}
	return text
}

// AdviceWarnings words those of probe try.
func AdviceWarnings(res *advice.Result) []string {
	warnings := Notices(res.Warnings)
	if res.Unsure != nil {
		warnings = append(warnings, "no benchmark was shown to be slower, but a loss is not ruled out everywhere: "+speedUp(res.Unsure))
	}
	return warnings
}

// AdviceReason gives the reason for the outcome of probe try.
func AdviceReason(res *advice.Result) string {
	switch res.Ending {
	case advice.NoLocks:
		return "the module declares no sync.Mutex or sync.RWMutex"
	case advice.NoneSwappable:
		return "the module has no sync.Mutex or sync.RWMutex that can be swapped"
	case advice.NoBenchmark:
		where := cmp.Or(strings.Join(res.Packages, " "), "the module")
		if res.Bench == "." {
			return "there is no benchmark that runs in " + where
		}
		return fmt.Sprintf("no benchmark that runs in %s matches %q", where, res.Bench)
	case advice.NoContention:
		return noContention(res)
	case advice.Advised:
		return advised(res.Locks)
	case advice.SettingRaced:
		return settingReason(change(res.Raced), res.Setting)
	case advice.Tested:
		return tested(res)
	}
	return interrupted
}

func noContention(res *advice.Result) string {
	reason := "no benchmark contends for a lock that the module declares"
	if res.Profiled < res.Benchmarks {
		reason = fmt.Sprintf("only %d of %s could be profiled, and none of those contends for a lock that the module declares", res.Profiled, count(res.Benchmarks, "benchmark"))
	}
	if res.Foreign != "" {
		reason += fmt.Sprintf("; %s does wait, but for a lock of another module or of the standard library", res.Foreign)
	}
	return reason
}

func advised(locks []*advice.Lock) string {
	var switched []string
	others := map[string]int{}
	for _, l := range locks {
		if l.Hot && l.Switches() {
			switched = append(switched, l.Name+" to "+l.Advice)
		} else if l.Hot {
			others[l.Advice]++
		}
	}
	parts := []string{list("switch ", switched, ", ", "")}
	if kept := others[advice.Keep]; kept > 0 {
		parts = append(parts, "keep "+count(kept, "hot lock"))
	}
	if unknown := others[advice.Unknown]; unknown > 0 {
		parts = append(parts, count(unknown, "hot lock")+" left unknown")
	}
	return cmp.Or(join("; ", parts...), "no lock was tried")
}

func settingReason(setting string, f advice.Finding) string {
	switch f.Verdict {
	case compare.Improved:
		return "use " + setting + ": " + Finding(f) + ", and no benchmark was shown to be slower"
	case compare.Same:
		return setting + " does not help: " + Finding(f)
	case compare.Regressed:
		return "do not use " + setting + ": " + Finding(f)
	}
	return "with " + setting + ", " + Finding(f)
}
