package render

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/spinwright/spinwright/internal/probe/cores"
)

func latencies(res *cores.Result) heat {
	ns := map[[2]int]float64{}
	for _, p := range res.Pairs {
		ns[[2]int{p.A, p.B}], ns[[2]int{p.B, p.A}] = p.Ns, p.Ns
	}
	var names []string
	for _, c := range res.CPUs {
		names = append(names, strconv.Itoa(c.ID))
	}
	return heat{names, names, func(r, c int) (float64, string) {
		if v, ok := ns[[2]int{res.CPUs[r].ID, res.CPUs[c].ID}]; ok {
			return v, fmt.Sprintf("%.0f", v)
		}
		return math.NaN(), "-"
	}}
}

func (h heat) table() [][]string {
	rows := [][]string{append([]string{"CPU"}, h.columns...)}
	for r, name := range h.rows {
		row := []string{name}
		for c := range h.columns {
			_, label := h.value(r, c)
			row = append(row, label)
		}
		rows = append(rows, row)
	}
	return rows
}

func groupTable(res *cores.Result) [][]string {
	rows := [][]string{{"one way, ns", "pairs", "least", "median", "most"}}
	for _, g := range res.Groups {
		rows = append(rows, []string{g.Relation, strconv.Itoa(g.Pairs), number(g.Min), number(g.Median), number(g.Max)})
	}
	return rows
}

func coresNote(res *cores.Result) string {
	s := fmt.Sprintf("Measured %d of %d pairs. CPUs are ordered by socket, shared cache and core.", len(res.Pairs), res.AllPairs)
	if res.Machine.Virtual {
		s += " The hypervisor may move virtual CPUs, and the topology is what it claims."
	}
	return s
}

// Cores shows core-to-core latencies, as a matrix and as a heat map of characters.
func (d *Doc) Cores(res *cores.Result) {
	d.Heading(machineLine(res.Machine))
	d.Line(coresNote(res))
	d.Gap()
	d.Table(groupTable(res))
	d.Gap()
	h := latencies(res)
	d.Table(h.table())
	d.Gap()
	shades := []rune("░▒▓█")
	top := slices.MaxFunc(res.Groups, func(a, b cores.Group) int { return int(a.Max - b.Max) }).Max + 1
	rows := [][]string{{"CPU", fmt.Sprintf("%s from 0 to %.0f ns", string(shades), top)}}
	for r, name := range h.rows {
		var line strings.Builder
		for c := range h.columns {
			if v, _ := h.value(r, c); math.IsNaN(v) {
				line.WriteRune('·')
			} else {
				line.WriteRune(shades[min(len(shades)-1, int(v/top*float64(len(shades))))])
			}
		}
		rows = append(rows, []string{name, line.String()})
	}
	d.Table(rows)
}

// CoresHTML returns core-to-core latencies as a page.
func CoresHTML(res *cores.Result) (string, error) {
	h := latencies(res)
	p, err := h.plot("CPU", "CPU")
	if err != nil {
		return "", err
	}
	f, err := toFigure("One-way latency in ns; redder is slower, grey was not measured", p, 480, 440)
	if err != nil {
		return "", err
	}
	return page("Core-to-core latency", []section{
		{Major: true, Title: machineLine(res.Machine), Lines: []string{coresNote(res)}, Figures: []figure{f}, Tables: [][][]string{groupTable(res), h.table()}},
		{Title: "The machine", Tables: [][][]string{machineFacts(res.Machine)}},
	})
}
