package html

import (
	"bytes"
	"encoding/base64"
	"html/template"
	"image/color"
	"math"
	"slices"
	"strings"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
	"gonum.org/v1/plot/vg/vgsvg"

	"github.com/spinwright/spinwright/internal/probe/asks"
	"github.com/spinwright/spinwright/internal/probe/verdict"
	"github.com/spinwright/spinwright/internal/render"
)

// A figure is a plot as an image, in which no text from a file can run as script.
type figure struct {
	Caption string
	Source  template.URL
}

func newPlot(x, y string) *plot.Plot {
	p := plot.New()
	p.X.Label.Text, p.Y.Label.Text = x, y
	for _, axis := range []*plot.Axis{&p.X, &p.Y} {
		axis.Label.TextStyle.Font.Variant, axis.Tick.Label.Font.Variant = "Sans", "Sans"
		axis.Label.TextStyle.Font.Size, axis.Tick.Label.Font.Size = 10, 9
	}
	return p
}

func toFigure(caption string, p *plot.Plot, width, height vg.Length) (figure, error) {
	canvas := vgsvg.New(width, height)
	p.Draw(draw.Crop(draw.New(canvas), 2, -8, 2, -6))
	var svg bytes.Buffer
	_, err := canvas.WriteTo(&svg)
	text := strings.ReplaceAll(svg.String(), "Liberation Sans", "Liberation Sans,Arial,sans-serif")
	return figure{caption, template.URL("data:image/svg+xml;base64," + base64.StdEncoding.EncodeToString([]byte(text)))}, err
}

// Okabe and Ito's colours, which readers with colour blindness can tell apart.
var colours = []color.RGBA{
	{0, 114, 178, 255}, {230, 159, 0, 255}, {0, 158, 115, 255}, {204, 121, 167, 255}, {213, 94, 0, 255}, {86, 180, 233, 255}, {0, 0, 0, 255},
}

// A style tells variants apart. In a table of two factors, colour is the second and dashes the first.
type style struct {
	colour color.RGBA
	dashes []vg.Length
}

var dashes = [][]vg.Length{nil, {5, 2}, {1.5, 2}, {6, 2, 1.5, 2}}

func styleOf(v *verdict.Verdict, name string) style {
	variant, hues := slices.Index(v.Variants, name), len(colours)
	if _, delays := factors(v); len(delays) > 1 && len(delays) < hues {
		hues = len(delays)
	}
	return style{colours[variant%hues], dashes[variant/hues%len(dashes)]}
}

// factors splits names such as "ttas+isb" or "table:8". It returns nil unless they form a full table.
func factors(v *verdict.Verdict) (first, second []string) {
	n := 0
	for _, name := range v.Variants {
		if i := strings.IndexAny(name, asks.Separators); i > 0 && !slices.Contains(v.References, name) {
			if n++; !slices.Contains(first, name[:i]) {
				first = append(first, name[:i])
			}
			if !slices.Contains(second, name[i:]) {
				second = append(second, name[i:])
			}
		}
	}
	if n < 2 || n != len(first)*len(second) {
		return nil, nil
	}
	return first, second
}

func addGrid(p *plot.Plot) {
	grid := plotter.NewGrid()
	grid.Vertical.Color, grid.Horizontal.Color = nil, color.Gray{228}
	p.Add(grid)
}

// dodge shifts the ith of n curves sideways, to keep their intervals apart.
func dodge(i, n int) float64 { return 0.4 * ((float64(i)+0.5)/float64(n) - 0.5) }

// A curve is points with intervals.
type curve struct {
	plotter.XYs
	plotter.YErrors
}

func (c *curve) add(x, y, lo, hi float64) {
	c.XYs = append(c.XYs, plotter.XY{X: x, Y: y})
	c.YErrors = append(c.YErrors, struct{ Low, High float64 }{y - lo, hi - y})
}

func (c curve) draw(p *plot.Plot, s style) error {
	line, dots, err := plotter.NewLinePoints(c.XYs)
	if err != nil {
		return err
	}
	bars, err := plotter.NewYErrorBars(c)
	if err != nil {
		return err
	}
	line.Color, line.Dashes, line.Width = s.colour, s.dashes, 1.3
	dots.Color, dots.Shape, dots.Radius = s.colour, draw.CircleGlyph{}, 2.3
	bars.Color, bars.CapWidth, bars.Width = s.colour, 4, 0.9
	p.Add(line, dots, bars)
	return nil
}

// A measure is one quantity to plot against workers.
type measure struct {
	axis  string
	log   bool
	value func(verdict.Measures) (y, lo, hi float64)
}

var (
	throughput = measure{"million operations a second", false, func(m verdict.Measures) (y, lo, hi float64) { return 1e3 / m.NsPerOp, 1e3 / m.Hi, 1e3 / m.Lo }}
	fairness   = measure{"fairness (1 is even)", false, func(m verdict.Measures) (y, lo, hi float64) { return m.Fairness, m.Fairness, m.Fairness }}
	tailWait   = measure{"99th-percentile wait", true, func(m verdict.Measures) (y, lo, hi float64) { return m.P99, m.P99, m.P99 }}
	longWait   = measure{"longest wait", true, func(m verdict.Measures) (y, lo, hi float64) { return m.Max, m.Max, m.Max }}
)

func (m measure) plot(v *verdict.Verdict, g render.Group) (*plot.Plot, error) {
	p := newPlot("workers", m.axis)
	var names []string
	for _, c := range g.Cells {
		names = append(names, strings.Replace(render.Column(c), " ", "\n", 1))
	}
	addGrid(p)
	drawn := false
	variants := plotted(v)
	for i, name := range variants {
		var points curve
		for x, c := range g.Cells {
			if measures, ok := c.Variants[name]; ok {
				if y, lo, hi := m.value(measures); y > 0 {
					if m.log {
						y, lo, hi = math.Log10(y), math.Log10(lo), math.Log10(hi)
					}
					points.add(float64(x)+dodge(i, len(variants)), y, lo, hi)
				}
			}
		}
		if len(points.XYs) == 0 {
			continue
		}
		if err := points.draw(p, styleOf(v, name)); err != nil {
			return nil, err
		}
		drawn = true
	}
	if !drawn {
		return nil, nil
	}
	p.NominalX(names...)
	p.X.Min, p.X.Max = -0.4, float64(len(names))-0.6
	if m.log {
		p.Y.Min, p.Y.Max, p.Y.Tick.Marker = math.Floor(p.Y.Min), math.Floor(p.Y.Max)+1, plot.TickerFunc(decades)
	} else {
		p.Y.Min, p.Y.Max = 0, 1.05*p.Y.Max
	}
	return p, nil
}

func decades(lo, hi float64) (ticks []plot.Tick) {
	for v := lo; v <= hi && len(ticks) < 20; v++ {
		ticks = append(ticks, plot.Tick{Value: v, Label: strings.NewReplacer(".00", "", ".0", "").Replace(render.Span(math.Round(math.Pow(10, v))))})
	}
	return ticks
}

// lossMap is the heat map of two factors, or nil if v's variants are no such table.
func lossMap(v *verdict.Verdict) (*plot.Plot, error) {
	first, second := factors(v)
	if first == nil || len(v.WorstLoss) == 0 {
		return nil, nil
	}
	h := heat{Value: func(r, c int) (float64, string) {
		name := first[r] + second[c]
		return math.Log1p(v.WorstLoss[name]), strings.Replace(render.ProvenLoss(v.WorstLoss, name), " ", "\n", 1)
	}}
	for _, name := range first {
		h.Rows = append(h.Rows, printable(name))
	}
	for _, name := range second {
		h.Columns = append(h.Columns, printable(name[1:]))
	}
	if second[0][0] == ':' {
		return h.plot("insertion locks", "reservation")
	}
	return h.plot("delay", "acquire")
}
