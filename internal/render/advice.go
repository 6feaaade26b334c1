package render

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spinwright/spinwright/internal/gate/advice"
	"github.com/spinwright/spinwright/internal/gate/compare"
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
		d.Code(r.Text)
		d.Gap()
	}
	if res.Raced != "" {
		d.Line("Old is the module as it is, and new has " + res.Raced + ".")
		d.rows(res.Rows, func(r *compare.Row) bool { return !r.Ignored })
	}
	d.locks(res.Locks)
	if res.NeedsExample {
		d.Line("A lock shows its cost only while several CPUs want it at once. Write a benchmark in which they do, " +
			"with the mix of calls that your program makes:")
		d.Code(parallelBenchmark)
		d.Gap()
	}
	if len(res.Commands) > 0 {
		d.Line("To adopt the swaps, where ../spinwright stands for your clone of Spinwright:")
		d.Code(strings.Join(res.Commands, "\n"))
		d.Gap()
	}
	d.settle(res.Result)
	if res.Outcome == compare.Inconclusive || res.Outcome == compare.Broken {
		d.Line(Headline(res.Result) + ".")
	} else {
		d.Line(strings.ToUpper(res.Reason[:1]) + res.Reason[1:] + ".")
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
		if l.Hot || hasRow && l.WaitShare >= worthAReason || !anyHot && l.Fixed {
			explained = append(explained, l)
		}
	}
	if anyHot {
		d.Table(table)
		if more := len(locks) + 1 - len(table); more > 0 {
			d.Line(fmt.Sprintf("and %s with under %.0f%% of the waiting", compare.Count(more, "more lock"), 100*worthARow))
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
	text := fmt.Sprintf("%s: %s. %s.", l.Name, what, strings.ToUpper(l.Reason[:1])+l.Reason[1:])
	if l.Exported && !l.Fixed {
		text += " It is in the exported API, so a swap changes that."
	}
	return text
}
