package render

import (
	"cmp"
	"fmt"
	"math"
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
	if res.Hunt != nil {
		d.hunt(res.Hunt)
		d.width = math.MaxInt // the last line is one, for a script that shows only that
	}
	if len(res.Rows) > 0 {
		d.Line("Old is the module as it is, and new has " + change(res.Raced) + ".")
		d.rows(res.Rows, func(r *compare.Row) bool { return !r.Ignored })
	}
	if res.Hunt == nil { // whose warnings have those that cannot be swapped
		d.locks(res.Locks)
	}
	d.others(res.Others)
	d.holds(res.Holds)
	d.howToContend(res)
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

// howToContend is for a run that found nothing to go by.
func (d *Doc) howToContend(res *advice.Result) {
	const opening, otherWays = "A lock shows its cost only while several CPUs want it at once. ", "give profiles from production with --pprof, or a load with --run"
	switch {
	case res.Ending != advice.NoBenchmark && res.Ending != advice.NoContention, res.Source != advice.Benchmarks:
		return
	case res.HasConcurrent || res.Concurrent > 0:
		d.Line(opening + "If your program's load is not like that of these benchmarks, " + otherWays + ".")
	default:
		d.Line(opening + "So " + otherWays + ", or write a benchmark with the mix of calls that your program makes:")
		d.Code(parallelBenchmark)
	}
	d.Gap()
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
			table = append(table, []string{l.Name, l.Position, fmt.Sprintf("%.0f%%", 100*l.WaitShare), shortAdvice(l)})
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

// isOnlyNamed reports whether a lock is hot, and could not be raced.
func isOnlyNamed(l *advice.Lock) bool {
	return l.WorthTrying != "" && slices.Contains([]advice.Why{advice.NothingToRace, advice.ColdInBenchmarks, advice.NotTried, advice.CrowdedOut}, l.Why)
}

func shortAdvice(l *advice.Lock) string {
	if isOnlyNamed(l) {
		return "try " + l.WorthTrying
	}
	return l.Advice
}

func explanation(l *advice.Lock) string {
	what := shortAdvice(l)
	if l.Switches() {
		what = "switch to " + l.Advice
	}
	text := fmt.Sprintf("%s: %s. %s.", l.Name, what, capital(lockReason(l)))
	if l.Inferred && isOnlyNamed(l) {
		text += " That it is contended is inferred, from the CPU time in its methods."
	}
	if h := l.Hold; h != nil && !l.Switches() {
		text += fmt.Sprintf(" Shorten the hold that %s %s at %s: %.0f%% of the lock's waiting is behind it",
			shortFunction(h.Function), map[bool]string{false: "begins", true: "ends"}[h.AtEnd], h.Position, 100*h.Share)
		if h.Busiest != "" {
			text += ", and its busiest line is " + h.Busiest
		}
		text += "."
	}
	if l.Stalls && !l.Switches() {
		text += " The waiting is for its cache line, and not for its holder: take it less often, or keep what is mostly read behind an atomic.Pointer or an rcu.Value."
	}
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
		return advised(res)
	case advice.HoldsTimed:
		return holdsTimed(res)
	case advice.SettingRaced:
		return settingReason(change(res.Raced), res.Setting)
	case advice.Tested:
		return tested(res.Hunt)
	}
	return interrupted
}

func noContention(res *advice.Result) string {
	reason := "no benchmark contends for a lock, an atomic or a channel"
	switch {
	case res.Source == advice.Profiles:
		reason = "the profiles show no contention in this module"
	case res.Source == advice.Load:
		reason = "the program's profiles show no contention under this load"
	case res.Profiled < res.Benchmarks:
		reason = fmt.Sprintf("only %d of %s could be profiled, %d of them concurrent, and none of those contends", res.Profiled, count(res.Benchmarks, "benchmark"), res.Concurrent)
	default:
		reason += fmt.Sprintf(", and %d of the %d ran on several goroutines", res.Concurrent, res.Profiled)
	}
	if res.OneCPU && res.Source != advice.Profiles {
		reason += "; there is only one CPU here"
	}
	if res.Yardstick != "" {
		reason += "; " + res.Yardstick + " is hot, but only tests have it"
	}
	return reason
}

func advised(res *advice.Result) string {
	var switched, named []string
	others := map[string]int{}
	for _, l := range res.Locks {
		switch {
		case !l.Hot:
		case l.Switches():
			switched = append(switched, l.Name+" to "+l.Advice)
		case l.Why == advice.NothingToRace || l.Why == advice.ColdInBenchmarks:
			named = append(named, l.Name+" as "+l.WorthTrying)
		default:
			others[l.Advice]++
		}
	}
	parts := []string{list("switch ", switched, ", ", ""), list("try ", named, ", ", ", which no race has confirmed")}
	if kept := others[advice.Keep]; kept > 0 {
		parts = append(parts, "keep "+count(kept, "hot lock"))
	}
	if len(res.Others) > 0 {
		parts = append(parts, "see the cure for "+count(len(res.Others), "hot spot")+" that no swap would mend")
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
