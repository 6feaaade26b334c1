package html

import (
	"cmp"

	"github.com/spinwright/spinwright/internal/gate/compare"
	"github.com/spinwright/spinwright/internal/probe/cores"
	"github.com/spinwright/spinwright/internal/render"
)

// Comparison returns a comparison as a page.
func Comparison(res *compare.Result) (string, error) {
	sections := []section{{Major: true, Title: render.Headline(res), Lines: render.Warnings(res)}}
	if res.Settle != nil {
		sections[0].Lines = append([]string{"To settle it: " + render.CommandLine(res.Settle)}, sections[0].Lines...)
	}
	for _, r := range res.Rows {
		if len(r.Growth) > 0 {
			title, table := render.GrowthTable(r)
			sections = append(sections, section{Title: title, Tables: [][][]string{table}})
		}
	}
	names, tables := render.ComparisonTables(res)
	for _, name := range names {
		sections = append(sections, section{Title: cmp.Or(name, "Benchmarks"), Tables: [][][]string{tables[name]}})
	}
	return page("Benchmark comparison", sections)
}

// Cores returns core-to-core latencies as a page.
func Cores(res *cores.Result) (string, error) {
	h := render.Latencies(res)
	p, err := heat(h).plot("CPU", "CPU")
	if err != nil {
		return "", err
	}
	f, err := toFigure("One-way latency in ns; darker is slower, and a grey square with no number was not measured", p, 480, 440)
	if err != nil {
		return "", err
	}
	return page("Core-to-core latency", []section{
		{Major: true, Title: render.MachineLine(res.Machine), Lines: []string{render.CoresNote(res)}, Figures: []figure{f}, Tables: [][][]string{render.RelationTable(res), h.Table()}},
		{Title: "The machine", Tables: [][][]string{render.MachineFacts(res.Machine)}},
	})
}
