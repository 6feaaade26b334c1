// Package html presents reports as pages that need no network and run no script.
// It alone imports the plotting library, which is most of probe's size.
package html

import (
	_ "embed"
	"html/template"
	"strings"

	"gonum.org/v1/plot"

	"github.com/spinwright/spinwright/internal/sys/textin"
)

//go:embed page.html
var pageSource string

var printable = textin.Printable

// A section is one part of a page.
type section struct {
	Major   bool
	Glance  bool // its tables keep their spacing
	Title   string
	Lead    string
	Lines   []string
	Code    string
	Legend  []key
	Figures []figure
	Tables  [][][]string
	Cards   []card

	FoldedTitle string
	FoldedLines []string
	Folded      [][][]string // tables behind a click
}

// A card is one answer.
type card struct {
	Question, State, Lead string
	Figures               []figure
}

type key struct {
	Name, Colour, Dashes, Marker string
	Filled                       bool
}

func page(title string, sections []section) (string, error) {
	var b strings.Builder
	err := template.Must(template.New("page").Funcs(template.FuncMap{"text": printable}).Parse(pageSource)).Execute(&b, struct {
		Title    string
		Sections []section
	}{title, sections})
	return b.String(), err
}

func (s *section) addPlot(caption string, p *plot.Plot, err error) error {
	if p == nil || err != nil {
		return err
	}
	f, err := toFigure(caption, p, 270, 190)
	s.Figures = append(s.Figures, f)
	return err
}
