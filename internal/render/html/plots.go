package html

import (
	"bytes"
	"encoding/base64"
	"fmt"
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
	Legend  []key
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
	return figure{Caption: caption, Source: template.URL("data:image/svg+xml;base64," + base64.StdEncoding.EncodeToString([]byte(text)))}, err
}

// Okabe and Ito's colours, which readers with colour blindness can tell apart. The darkest come first, for print.
var colours = []color.RGBA{
	{0, 114, 178, 255}, {213, 94, 0, 255}, {0, 0, 0, 255}, {0, 158, 115, 255}, {204, 121, 167, 255}, {230, 159, 0, 255}, {86, 180, 233, 255},
}

// A style tells curves apart by their markers and dashes, so that colour only helps.
type style struct {
	marker
	colour color.RGBA
	dashes []vg.Length
}

// A marker is a glyph, and the same as a path for the legend.
type marker struct {
	glyph  draw.GlyphDrawer
	path   string
	filled bool
}

const circle, square, triangle = "M-3 0a3 3 0 1 0 6 0a3 3 0 1 0-6 0", "M-3-3h6v6h-6z", "M0-4l3.5 6.5h-7z"

// There are as many markers as colours, and a number of dashes that has no factor in common with that.
var (
	markers = []marker{
		{draw.CircleGlyph{}, circle, true}, {draw.SquareGlyph{}, square, false}, {draw.PyramidGlyph{}, triangle, true}, {draw.CrossGlyph{}, "M-3-3l6 6m0-6l-6 6", false},
		{draw.RingGlyph{}, circle, false}, {draw.BoxGlyph{}, square, true}, {draw.TriangleGlyph{}, triangle, false},
	}
	dashes = [][]vg.Length{nil, {5, 2}, {1.5, 2}, {6, 2, 1.5, 2}}
)

func nthStyle(i int) style {
	return style{markers[i%len(markers)], colours[i%len(colours)], dashes[i%len(dashes)]}
}

func legendOf(names []string) (keys []key) {
	for i, name := range names {
		s := nthStyle(i)
		colour := fmt.Sprintf("#%02x%02x%02x", s.colour.R, s.colour.G, s.colour.B)
		keys = append(keys, key{name, colour, strings.Trim(fmt.Sprint(s.dashes), "[]"), s.path, s.filled})
	}
	return keys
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
	line.Color, line.Dashes, line.Width = s.colour, s.dashes, 1.2
	dots.Color, dots.Shape, dots.Radius = s.colour, s.glyph, 2.8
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
		if err := points.draw(p, nthStyle(i)); err != nil {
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
	for v := math.Ceil(lo); v <= hi && len(ticks) < 20; v++ {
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
