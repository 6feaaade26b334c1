package render

import (
	_ "embed"
	"fmt"
	"html/template"
	"strings"

	"gonum.org/v1/plot"

	"github.com/spinwright/spinwright/internal/textin"
	"github.com/spinwright/spinwright/internal/verdict"
)

//go:embed page.html
var pageSource string

var printable = textin.Printable

// A section is one part of a page.
type section struct {
	Major   bool
	Title   string
	Lead    string
	Lines   []string
	Code    string
	Legend  []key
	Figures []figure
	Tables  [][][]string
	Folded  [][][]string // tables behind a click
}

type key struct{ Name, Colour, Dashes string }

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

// HTML returns one page that needs no network and runs no script.
func HTML(reports []*verdict.Report) (string, error) {
	var sections []section
	if len(reports) > 1 {
		machines := section{Major: true, Title: "All machines"}
		for i, r := range reports {
			machines.Lines = append(machines.Lines, fmt.Sprintf("Machine %d: %s", i+1, machineLine(r.Machine)))
		}
		sections = append(sections, machines)
		for _, f := range verdict.Fleet(reports) {
			sections = append(sections, section{Title: f.Question, Lead: f.Reason, Tables: [][][]string{fleetTable(f)}})
		}
	}
	for _, r := range reports {
		head := section{Major: true, Title: machineLine(r.Machine)}
		if rec := r.Recommendation; rec != nil && rec.Setting == "" {
			head.Lines = []string{"Keep the default: " + rec.Reason + "."}
		} else if rec != nil {
			head.Lines, head.Code = []string{"Recommended, because " + rec.Reason + ":"}, "SPINWRIGHT="+rec.Setting
		}
		sections = append(sections, head)
		for _, v := range r.Verdicts {
			s, err := verdictSection(v)
			if err != nil {
				return "", fmt.Errorf("plotting %s: %w", v.Title(), err)
			}
			sections = append(sections, s)
		}
		facts := append(machineFacts(r.Machine), []string{"probe", r.Run.Version}, []string{"command", r.Run.Command})
		sections = append(sections, section{Title: "The machine", Tables: [][][]string{facts}})
	}
	return page("Spinwright probe report", sections)
}

func verdictSection(v *verdict.Verdict) (section, error) {
	s := section{Title: v.Title(), Lead: v.Reason}
	for _, a := range v.Answers {
		s.Lines = append(s.Lines, a.Question+" "+a.Answer)
	}
	for _, flip := range v.Flips {
		s.Lines = append(s.Lines, "The order flips: "+flip+".")
	}
	if v.Conclusive {
		s.Lines = append(s.Lines, noise(v))
	}
	for i, name := range v.Variants {
		st := styleOf(v, i)
		dashes := strings.Trim(fmt.Sprint(st.dashes), "[]")
		s.Legend = append(s.Legend, key{name, fmt.Sprintf("#%02x%02x%02x", st.colour.R, st.colour.G, st.colour.B), dashes})
	}
	p, err := lossMap(v)
	if err := s.addPlot("Worst-case loss of time against the fastest", p, err); err != nil {
		return s, err
	}
	gs := groups(v)
	for i, g := range gs {
		p, err := throughput.plot(v, g)
		if err := s.addPlot("Throughput, 95% intervals: "+g.name, p, err); err != nil {
			return s, err
		}
		s.Folded = append(s.Folded, timeTable(v, g.name, g.cells, workers, i == len(gs)-1), costTable(v, busiest(g.cells)))
	}
	for _, g := range gs[:min(1, len(gs))] {
		for _, m := range []measure{fairness, tailWait, longWait} {
			p, err := m.plot(v, g)
			if err := s.addPlot(strings.ToUpper(m.axis[:1])+m.axis[1:]+": "+g.name, p, err); err != nil {
				return s, err
			}
		}
	}
	if v.Baseline != nil {
		for _, change := range v.Baseline.Changes {
			s.Tables = append(s.Tables, ratioTable(change.Variant+" relative to "+v.Baseline.Variant, change))
		}
	}
	return s, nil
}
