package html

import (
	"fmt"
	"image/color"
	"math"
	"slices"
	"strconv"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg/draw"

	"github.com/spinwright/spinwright/internal/probe/verdict"
	"github.com/spinwright/spinwright/internal/stats"
)

// seriesOf names the curve that a cell is on: all its conditions but the workers.
func seriesOf(c *verdict.Cell) string {
	if c.Level != 0 {
		return fmt.Sprintf("%s, line %.0fns", c.Group(), c.Level)
	}
	return c.Group()
}

// ratioSeries lists the curves in the plots of a verdict's answers.
func ratioSeries(v *verdict.Verdict) (series []string) {
	for _, a := range v.Answers {
		for _, r := range a.Cells {
			if !slices.Contains(series, seriesOf(r.Of)) {
				series = append(series, seriesOf(r.Of))
			}
		}
	}
	return series
}

func seriesStyle(i int) style {
	return style{colours[i%len(colours)], dashes[i/len(colours)%len(dashes)]}
}

// ratioPlot draws an answer's ratios across workers, on a logarithmic axis so that
// a gain and the same loss look alike.
func ratioPlot(a verdict.Answer, series []string) (*plot.Plot, error) {
	var counts []int
	for _, r := range a.Cells {
		counts = append(counts, r.Of.Workers)
	}
	slices.Sort(counts)
	counts = slices.Compact(counts)
	left, right := -0.5, float64(len(counts))-0.5
	bottom, top := ratioRange(a.Cells)

	p := newPlot("workers", "ratio of throughput")
	if err := addMargin(p, left, right); err != nil {
		return nil, err
	}
	addGrid(p)
	for i, name := range series {
		var points curve
		for _, r := range a.Cells {
			if seriesOf(r.Of) == name {
				x := float64(slices.Index(counts, r.Of.Workers)) + dodge(i, len(series))
				points.add(x, math.Log(r.Ratio), math.Log(r.Lo), math.Log(r.Hi))
			}
		}
		if len(points.XYs) == 0 {
			continue
		}
		if err := points.draw(p, seriesStyle(i)); err != nil {
			return nil, err
		}
	}
	sides, err := plotter.NewLabels(plotter.XYLabels{
		XYs:    plotter.XYs{{X: left, Y: top}, {X: left, Y: bottom}},
		Labels: []string{" " + printable(a.Variants[0]) + " is faster", " " + printable(a.Variants[1]) + " is faster"},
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
