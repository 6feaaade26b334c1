package html

import (
	"fmt"
	"image/color"
	"math"
	"slices"
	"strconv"
	"strings"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg/draw"

	"github.com/spinwright/spinwright/internal/probe/harness"
	"github.com/spinwright/spinwright/internal/probe/verdict"
	"github.com/spinwright/spinwright/internal/render"
	"github.com/spinwright/spinwright/internal/stats"
)

// An axis is the condition along which ratios are plotted. The others tell the curves apart.
type axis struct {
	name  string
	value func(harness.Cell) int
}

var (
	byWorkers = axis{"workers", func(c harness.Cell) int { return c.Workers }}
	byHold    = axis{"hold, ns", func(c harness.Cell) int { return int(c.Hold) }}
)

// ratioFigures plot an answer against the workers and against the hold, where it has several.
func ratioFigures(a render.Answer) (figures []figure, err error) {
	for _, x := range []axis{byWorkers, byHold} {
		curves := map[string][]verdict.Ratio{}
		var names []string
		for _, r := range a.Cells {
			name := a.Curve(r.Of, x.name == byHold.name)
			if r.Of.Searched && x.name == byWorkers.name {
				continue
			}
			if curves[name] = append(curves[name], r); len(curves[name]) == 1 {
				names = append(names, name)
			}
		}
		// Among many lone points the curves would be lost.
		if long := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return len(curves[name]) < 2 }); len(long) > 0 && len(names) > len(dashes) {
			names = long
		} else if len(long) == 0 && (x.name == byWorkers.name || len(figures) > 0 || len(names) == 0) {
			continue
		}
		p, err := ratioPlot(a, x, names, curves)
		if err != nil {
			return nil, err
		}
		f, err := toFigure(fmt.Sprintf("%s, by %s: 95%% intervals, and a band of ±5%%", a.Ratios(), strings.TrimSuffix(x.name, ", ns")), p, 270, 190)
		if err != nil {
			return nil, err
		}
		f.Legend = legendOf(names)
		figures = append(figures, f)
	}
	return figures, nil
}

// ratioPlot has a logarithmic axis, so that a gain and the same loss look alike.
func ratioPlot(a render.Answer, x axis, series []string, curves map[string][]verdict.Ratio) (*plot.Plot, error) {
	var counts []int
	var all []verdict.Ratio
	at := func(r verdict.Ratio) int { return x.value(r.Of.Conditions()) }
	for _, name := range series {
		slices.SortStableFunc(curves[name], func(a, b verdict.Ratio) int { return at(a) - at(b) })
		for _, r := range curves[name] {
			counts, all = append(counts, at(r)), append(all, r)
		}
	}
	slices.Sort(counts)
	counts = slices.Compact(counts)
	left, right := -0.5, float64(len(counts))-0.5
	bottom, top := ratioRange(all)

	p := newPlot(x.name, "ratio of throughput")
	if err := addMargin(p, left, right); err != nil {
		return nil, err
	}
	addGrid(p)
	for i, name := range series {
		var points curve
		for _, r := range curves[name] {
			points.add(float64(slices.Index(counts, at(r)))+dodge(i, len(series)), math.Log(r.Ratio), math.Log(r.Lo), math.Log(r.Hi))
		}
		if err := points.draw(p, nthStyle(i)); err != nil {
			return nil, err
		}
	}
	sides, err := plotter.NewLabels(plotter.XYLabels{
		XYs:    plotter.XYs{{X: left, Y: top}, {X: left, Y: bottom}},
		Labels: []string{" " + printable(a.Side(a.Variants[0])) + " is faster", " " + printable(a.Side(a.Variants[1])) + " is faster"},
	})
	if err != nil {
		return nil, err
	}
	for i, align := range []draw.YAlignment{draw.YTop, draw.YBottom} {
		s := &sides.TextStyle[i]
		s.YAlign, s.Font.Variant, s.Font.Size, s.Color = align, "Sans", 9, color.Gray{90}
	}
	p.Add(sides)

	var names []string
	for _, n := range counts {
		names = append(names, strconv.Itoa(n))
	}
	p.NominalX(names...)
	p.X.Min, p.X.Max, p.Y.Min, p.Y.Max = left, right, bottom, top
	p.Y.Tick.Marker = plot.TickerFunc(ratioTicks)
	return p, nil
}

// ratioRange has room for every estimate and its label. An interval that is much
// wider than the others runs off the plot, and does not flatten them.
func ratioRange(ratios []verdict.Ratio) (bottom, top float64) {
	const least, mostReach, room = 0.1, 0.5, 0.15
	bottom, top = -least, least
	for _, r := range ratios {
		y := math.Log(r.Ratio)
		bottom, top = min(bottom, max(math.Log(r.Lo), y-mostReach)), max(top, min(math.Log(r.Hi), y+mostReach))
	}
	return bottom - room*(top-bottom), top + room*(top-bottom)
}

// addMargin shades the ratios that count as the same.
func addMargin(p *plot.Plot, left, right float64) error {
	edge := math.Log1p(stats.Margin)
	band, err := plotter.NewPolygon(plotter.XYs{{X: left, Y: -edge}, {X: right, Y: -edge}, {X: right, Y: edge}, {X: left, Y: edge}})
	if err != nil {
		return err
	}
	band.Color, band.Width = color.RGBA{232, 238, 244, 255}, 0
	p.Add(band)
	return nil
}

// ratioTicks picks round ratios that are far enough apart to read, from 1 outwards.
func ratioTicks(bottom, top float64) []plot.Tick {
	const mostTicks = 9
	ticks := []plot.Tick{{Value: 0, Label: "1"}}
	for _, side := range [][]float64{{1.05, 1.1, 1.2, 1.3, 1.5, 2, 3, 5, 10, 30, 100}, {0.95, 0.9, 0.8, 0.7, 0.5, 0.3, 0.2, 0.1, 0.03, 0.01}} {
		var last float64
		for _, ratio := range side {
			if y := math.Log(ratio); y >= bottom && y <= top && math.Abs(y-last) >= (top-bottom)/mostTicks {
				ticks, last = append(ticks, plot.Tick{Value: y, Label: fmt.Sprint(ratio)}), y
			}
		}
	}
	return ticks
}
