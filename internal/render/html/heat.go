package html

import (
	"image/color"
	"slices"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg/draw"

	"github.com/spinwright/spinwright/internal/render"
)

// heat draws a matrix with its first row on top.
type heat render.Matrix

func (h heat) Dims() (c, r int)   { return len(h.Columns), len(h.Rows) }
func (h heat) X(c int) float64    { return float64(c) }
func (h heat) Y(r int) float64    { return float64(r) }
func (h heat) Z(c, r int) float64 { v, _ := h.Value(len(h.Rows)-1-r, c); return v }

// shades runs from pale to a red on which black text can still be read.
type shades struct{}

func (shades) Colors() (cs []color.Color) {
	for i := range 64 {
		cs = append(cs, color.RGBA{uint8(255 - i/3), uint8(247 - 2*i), uint8(230 - 5*i/2), 255})
	}
	return cs
}

func (h heat) plot(x, y string) (*plot.Plot, error) {
	p := newPlot(x, y)
	m := plotter.NewHeatMap(h, shades{})
	if m.NaN = (color.Gray{235}); !(m.Min < m.Max) {
		m.Min, m.Max = 0, max(1, m.Max)
	}
	const maxLabelled = 16
	m.Rasterized = len(h.Columns) > 4*maxLabelled
	p.Add(m)
	if len(h.Columns) <= maxLabelled {
		var text plotter.XYLabels
		for r := range h.Rows {
			for c := range h.Columns {
				_, label := h.Value(r, c)
				text.XYs, text.Labels = append(text.XYs, plotter.XY{X: float64(c), Y: float64(len(h.Rows) - 1 - r)}), append(text.Labels, label)
			}
		}
		labels, err := plotter.NewLabels(text)
		if err != nil {
			return nil, err
		}
		for i := range labels.TextStyle {
			s := &labels.TextStyle[i]
			s.XAlign, s.YAlign, s.Font.Variant = draw.XCenter, draw.YCenter, "Sans"
		}
		p.Add(labels)
	}
	sparse := func(names []string) []string {
		names = slices.Clone(names)
		for i := range names {
			if i%(1+(len(names)-1)/maxLabelled) != 0 {
				names[i] = ""
			}
		}
		return names
	}
	rows := sparse(h.Rows)
	slices.Reverse(rows)
	p.NominalX(sparse(h.Columns)...)
	p.NominalY(rows...)
	return p, nil
}
