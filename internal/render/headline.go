package render

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spinwright/spinwright/internal/probe/asks"
	"github.com/spinwright/spinwright/internal/probe/harness"
	"github.com/spinwright/spinwright/internal/probe/verdict"
	"github.com/spinwright/spinwright/internal/stats"
)

// headline gives an answer, its size and where it holds, in words that terms defines.
func (a Answer) headline(v *verdict.Verdict) string {
	c := a.Contest
	switch {
	case len(c.Readings) == 0:
		return "Open: no cell had workers that contend."
	case a.ID == asks.BestLength:
		return a.bestLength(v)
	case c.State == verdict.Depends:
		gains := slices.SortedStableFunc(slices.Values(a.Gains), func(a, b verdict.Gain) int { return a.Workers[0] - b.Workers[0] })
		return "It depends: " + strings.Join(each(gains, func(g verdict.Gain) string { return a.lead(g) + ", " + loads(g) }), "; ") + "."
	case c.State == verdict.Settled:
		return capital(a.gain(a.Gains[0]))
	case c.State == verdict.Equal:
		return "Equal, within 5%, " + tried(c) + "." + unresolvedDistances(c)
	case a.AboutMargin != nil && len(a.Gains) > 0:
		return capital(strings.TrimSuffix(a.gain(a.Gains[0]), ".")) + "; about 5% behind " + a.margin(a.Gains[0].Variant) + "."
	case a.AboutMargin != nil:
		ahead := c.A
		if a.AboutMargin.Ratio < 1 {
			ahead = c.B
		}
		return capital(a.Side(ahead)) + ", by about 5% " + a.margin(ahead) + "."
	case len(a.Gains) > 0:
		return "Open, though one side leads so far: " + a.gain(a.Gains[0])
	}
	return "Open: neither is shown to be better, nor both to be within 5%."
}

// gain says how far a side is ahead, with which loads, and what becomes of that with longer holds.
func (a Answer) gain(g verdict.Gain) string {
	s := a.lead(g) + ": ahead " + loads(g)
	switch {
	case len(g.Longer) == 0 && g.OtherThinks.Show() == stats.Same:
		s += ", and equal " + load(g.OtherThinks[0].Cell.Conditions())
	case g.Beyond == stats.Unknown:
		s += ", and unclear beyond"
	case g.Beyond != stats.Same || g.HoldNs[1] == 0:
	case g.Longer[0].Is(stats.Same):
		s += ", and equal beyond"
	default:
		s += ", and equal from " + nanoseconds(g.SameFromNs)
	}
	return s + "."
}

// lead gives a side and the size of its gain, with its workers and its distance if it does not hold at all that were tried.
func (a Answer) lead(g verdict.Gain) string {
	by := ", by "
	if g.Leads > 1 {
		by = ", by up to "
	}
	return a.Side(g.Variant) + by + size(g.Best.Lead()) + crew(g.Best.Cell, g.Workers, a.Contest) + onlyAt(g, a.Contest)
}

// size words a gain in throughput.
func size(gain float64) string {
	if gain >= 1 {
		return fmt.Sprintf("%.1f times", 1+gain)
	}
	return Percent(gain)
}

// crew names some workers like those of a cell, unless all of a contest's are the same. Zeros leave their number out.
func crew(cell *verdict.Cell, workers [2]int, c *verdict.Contest) (s string) {
	varies := func(of func(*verdict.Cell) string) bool {
		return slices.ContainsFunc(c.Readings, func(r verdict.Reading) bool { return of(r.Cell) != of(cell) })
	}
	if workers[0] > 0 && varies(func(c *verdict.Cell) string { return fmt.Sprint(c.Workers, c.Mode) }) {
		s = " with " + strings.Join(distinct(each(workers[:], strconv.Itoa)), " to ") + " " + verdict.Plural(cell.Mode)
	} else if varies(func(c *verdict.Cell) string { return c.Mode }) {
		s = " with " + verdict.Plural(cell.Mode)
	}
	if varies(func(c *verdict.Cell) string { return strconv.Itoa(c.CPUs) }) {
		s += " on " + count(cell.CPUs, "CPU")
	}
	if varies(func(c *verdict.Cell) string { return c.Param }) {
		s += " at " + cell.Param
	}
	return s
}

// loads says with which holds a side is ahead.
func loads(g verdict.Gain) string {
	from, upTo, at := g.HoldNs[0], g.HoldNs[1], g.Best.Cell.Conditions()
	between := workBetween(at)
	thinkMatters := len(g.OtherThinks) > 0 && g.OtherThinks.Show() != stats.Faster
	if at.Think == 0 && thinkMatters && slices.ContainsFunc(g.OtherThinks, func(r verdict.Reading) bool { return r.Cell.Conditions().Hold <= upTo }) {
		between = " with no work between"
	}
	switch others := len(g.Shorter) + len(g.Longer) + len(g.OtherThinks); {
	case others == 0 && from == upTo:
		return load(at) + ", the only load tried"
	case len(g.Shorter)+len(g.Longer) == 0 && !thinkMatters:
		for _, r := range g.OtherThinks.Where(func(r verdict.Reading) bool { return r.Is(stats.Faster) }) {
			upTo = max(upTo, r.Cell.Conditions().Hold)
		}
		return "with holds of up to " + nanoseconds(upTo) + ", the longest tried"
	case upTo == 0 && at.Think == 0:
		return "only with empty holds" + strings.Replace(between, " with ", " and ", 1)
	case from == upTo && (len(g.Shorter) > 0 || len(g.Longer) == 0 || upTo == 0):
		return load(at)
	case len(g.Shorter) > 0:
		return "with holds of about " + nanoseconds(from) + " to " + nanoseconds(upTo) + between
	case len(g.Longer) == 0:
		return "with holds of up to " + nanoseconds(upTo) + between + ", the longest tried"
	}
	return "up to holds of about " + nanoseconds(upTo) + between
}

func workBetween(c harness.Cell) string {
	if c.Think == 0 {
		return ""
	}
	return " and " + nanoseconds(c.Think) + " between"
}

func load(c harness.Cell) string {
	holds := "with holds of " + nanoseconds(c.Hold)
	if c.Hold == 0 {
		holds = "with empty holds"
	}
	return holds + workBetween(c)
}

// tried gives the loads in which a contest's sides are the same.
func tried(c *verdict.Contest) string {
	cells := each(c.Where(func(r verdict.Reading) bool { return r.Is(stats.Same) }), func(r verdict.Reading) harness.Cell { return r.Cell.Conditions() })
	if loads := distinct(each(cells, load)); len(loads) == 1 {
		return loads[0]
	}
	holds := each(cells, func(c harness.Cell) time.Duration { return c.Hold })
	return "with holds of up to " + nanoseconds(slices.Max(append(holds, 0)))
}

// margin gives the interval of a gap of about 5%, by which a side is ahead or behind, and its conditions.
func (a Answer) margin(side string) string {
	r := a.AboutMargin
	lo, hi := r.Lo-1, r.Hi-1
	if side == a.Contest.B {
		lo, hi = 1/r.Hi-1, 1/r.Lo-1
	}
	s := fmt.Sprintf("(%+.0f%% to %+.0f%%) %s%s", 100*lo, 100*hi, load(r.Of.Conditions()), crew(r.Of, [2]int{r.Of.Workers, r.Of.Workers}, a.Contest))
	if len(levels(a.Contest)) > 1 && (len(a.Gains) == 0 || a.Gains[0].Best.Cell.Level != r.Of.Level) {
		s += " " + on(r.Of, a.Contest)
	}
	return s
}

func (a Answer) bestLength(v *verdict.Verdict) string {
	c := a.Contest
	best := instructions(c.A)
	if a.LengthNs > 0 {
		best = fmt.Sprintf("about %s (%s)", nanoseconds(time.Duration(a.LengthNs)), best)
	}
	cost := "never shown to lose"
	if loss := v.WorstLoss[c.A]; loss > 0 {
		cost = "at worst " + Percent(loss) + " slower than another length"
	}
	i := slices.IndexFunc(a.Gains, func(g verdict.Gain) bool { return g.Variant == c.A })
	switch {
	case i >= 0:
		g := a.Gains[i]
		return fmt.Sprintf("%s: beats %s by %s %s%s; %s.", capital(best), instructions(c.B), size(g.Best.Lead()), load(g.Best.Cell.Conditions()), crew(g.Best.Cell, [2]int{g.Best.Cell.Workers, g.Best.Cell.Workers}, c), cost)
	case a.Answered():
		return fmt.Sprintf("%s will do: %s, %s.", capital(best), cost, tried(c))
	}
	return fmt.Sprintf("Open: %s looks best, but is not shown to beat %s.", best, instructions(c.B))
}
