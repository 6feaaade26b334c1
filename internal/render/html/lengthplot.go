package html

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"

	"gonum.org/v1/plot"

	"github.com/spinwright/spinwright/internal/probe/asks"
	"github.com/spinwright/spinwright/internal/probe/verdict"
	"github.com/spinwright/spinwright/internal/render"
	"github.com/spinwright/spinwright/internal/stats"
)

// lengthFigures plot throughput against the time between polls, with a curve for each kind of delay, for each cell that has a curve.
func lengthFigures(v *verdict.Verdict, a render.Answer) (figures []figure, err error) {
	for _, c := range v.Cells {
		var kinds []string
		curves := map[string]*curve{}
		for _, name := range slices.SortedStableFunc(slices.Values(v.Variants), func(a, b string) int { return cmp.Compare(v.DelayNs[a], v.DelayNs[b]) }) {
			kind, _ := asks.Length(name)
			if m := c.Variants[name]; kind != "" && m.Samples >= stats.MinValues && v.DelayNs[name] > 0 {
				curves[kind] = cmp.Or(curves[kind], new(curve))
				y, lo, hi := throughput.value(m)
				curves[kind].add(math.Log10(v.DelayNs[name]), y, lo, hi)
			}
		}
		if !slices.ContainsFunc(slices.Collect(maps.Values(curves)), func(c *curve) bool { return len(c.XYs) > 1 }) {
			continue
		}
		p := newPlot("time between tries", throughput.axis)
		addGrid(p)
		for i, kind := range slices.Sorted(maps.Keys(curves)) {
			if err := curves[kind].draw(p, nthStyle(i)); err != nil {
				return nil, err
			}
			kinds = append(kinds, render.Choice(kind))
		}
		p.X.Min, p.X.Max, p.X.Tick.Marker = math.Floor(p.X.Min), math.Ceil(p.X.Max), plot.TickerFunc(decades)
		p.X.Min = max(p.X.Min, -0.5)
		p.Y.Min, p.Y.Max = 0, 1.05*p.Y.Max
		f, err := toFigure(fmt.Sprintf("Throughput of %d %s, with 95%% intervals: %s", c.Workers, verdict.Plural(c.Mode), a.Curve(c, false)), p, 270, 190)
		if err != nil {
			return nil, err
		}
		f.Legend = legendOf(kinds)
		figures = append(figures, f)
	}
	return figures, nil
}
