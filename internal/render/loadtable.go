package render

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/spinwright/spinwright/internal/probe/harness"
	"github.com/spinwright/spinwright/internal/probe/verdict"
	"github.com/spinwright/spinwright/internal/stats"
)

// LoadTable has a row for each of up to so many loads. For as many answers as fit the width, it has a column for each distance.
func LoadTable(v *verdict.Verdict, rows, width int) [][]string {
	answers := Answers(v)
	for {
		table := loadTable(answers, rows)
		var trial Doc
		trial.Table(table)
		if len(answers) == 1 || len(hardWrap(trial.String(), width)) == len(table) {
			return table
		}
		answers = answers[:len(answers)-1]
	}
}

// loadOf is a cell's conditions, but for where its CPUs are.
func loadOf(c *verdict.Cell) harness.Cell {
	key := c.Conditions()
	key.Pin = ""
	return key
}

func loadTable(answers []Answer, rows int) [][]string {
	const column = "%-7s" // as wide as "+100%?", and a space
	all, chosen := levels(answers[0].Contest), tellingLoads(answers, rows)
	table := [][]string{{"More throughput (? unclear)"}, {"hold, work between"}}
	if len(all) < 2 {
		table = [][]string{{"hold, work between (? unclear)"}}
	}
	header := len(table)
	varies := slices.ContainsFunc(chosen, func(c harness.Cell) bool { return c.Workers != chosen[0].Workers || c.Mode != chosen[0].Mode })
	for _, key := range chosen {
		label := join(", ", timeOr(key.Hold, "empty"), timeOr(key.Think, "none"), key.Extra)
		if varies {
			label = fmt.Sprintf("%d %s; %s", key.Workers, verdict.Plural(key.Mode), label)
		}
		if slices.ContainsFunc(chosen, func(c harness.Cell) bool { return c.CPUs != key.CPUs }) {
			label += " on " + count(key.CPUs, "CPU")
		}
		table = append(table, []string{label})
	}
	for _, a := range answers {
		table[0] = append(table[0], a.Ratios())
		cells := make([]string, len(table))
		for _, level := range all {
			cells[header-1] += fmt.Sprintf(column, distanceName(level, all))
			for i, key := range chosen {
				cells[header+i] += fmt.Sprintf(column, entry(a.Contest.Where(func(r verdict.Reading) bool { return r.Cell.Level == level && loadOf(r.Cell) == key && r.Known() })))
			}
		}
		for i := 1; i < len(table); i++ {
			table[i] = append(table[i], strings.TrimRight(cells[i], " "))
		}
	}
	return table
}

func timeOr(d time.Duration, zero string) string {
	if d == 0 {
		return zero
	}
	return nanoseconds(d)
}

// entry gives the narrowest of some readings. There are several only where two placements had one distance.
func entry(readings verdict.Readings) string {
	if len(readings) == 0 {
		return ""
	}
	r := slices.MinFunc(readings, func(a, b verdict.Reading) int { return cmp.Compare(a.Reach(), b.Reach()) })
	change := fmt.Sprintf("%+.0f%%", 100*math.Expm1(r.Mean))
	switch {
	case r.Is(stats.Same):
		return "equal"
	case r.Is(stats.Unknown):
		return change + "?"
	}
	return change
}

// tellingLoads chooses up to n, in order: those that the answers rest on, then the default ones, and then the rest of the search.
func tellingLoads(answers []Answer, n int) (loads []harness.Cell) {
	add := func(readings verdict.Readings) {
		for _, r := range readings {
			if key := loadOf(r.Cell); len(loads) < n && r.Known() && !slices.Contains(loads, key) {
				loads = append(loads, key)
			}
		}
	}
	main := answers[0]
	everywhere := main.Contest.Readings
	add(main.Cited)
	if flip := main.Crossover; flip != nil {
		add(everywhere.Where(func(r verdict.Reading) bool {
			at, best := r.Cell.Conditions(), main.Cited[0].Cell.Conditions()
			return slices.Contains(flip[:], at.Workers) && at.Hold == best.Hold && at.Think == best.Think
		}))
	}
	add(everywhere.Where(func(r verdict.Reading) bool { return r.Cell.Conditions().Hold == 0 && r.Cell.Workers <= 2 }))
	for _, a := range answers {
		for _, g := range a.Gains {
			add(verdict.Readings{g.Best})
			add(g.OtherThinks[:min(1, len(g.OtherThinks))])
		}
	}
	for _, a := range answers {
		for _, g := range a.Gains {
			add(g.Longer[:min(1, len(g.Longer))])
			add(a.Contest.Where(func(r verdict.Reading) bool {
				return r.Cell.Searched && r.Cell.Workers >= g.Workers[0] && r.Cell.Workers <= g.Workers[1] && r.Cell.Conditions().Hold == g.HoldNs[1]
			}))
		}
	}
	add(everywhere.Where(func(r verdict.Reading) bool { return r.Cell.Conditions().Hold == 0 }))
	add(everywhere.Where(func(r verdict.Reading) bool { return !r.Cell.Searched }))
	add(everywhere)
	slices.SortFunc(loads, func(a, b harness.Cell) int {
		return cmp.Or(cmp.Compare(a.Think, b.Think), cmp.Compare(a.Hold, b.Hold), cmp.Compare(a.Mode, b.Mode), a.Workers-b.Workers, a.CPUs-b.CPUs, cmp.Compare(a.Extra, b.Extra))
	})
	return loads
}
