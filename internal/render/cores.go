package render

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/spinwright/spinwright/internal/probe/cores"
)

// A Matrix is a table of numbers with labels.
type Matrix struct {
	Rows, Columns []string
	Value         func(row, column int) (v float64, label string)
}

// Latencies has the time between each pair of CPUs.
func Latencies(res *cores.Result) Matrix {
	ns := map[[2]int]float64{}
	for _, p := range res.Pairs {
		ns[[2]int{p.A, p.B}], ns[[2]int{p.B, p.A}] = p.Ns, p.Ns
	}
	var names []string
	for _, c := range res.CPUs {
		names = append(names, strconv.Itoa(c.ID))
	}
	return Matrix{names, names, func(r, c int) (float64, string) {
		if v, ok := ns[[2]int{res.CPUs[r].ID, res.CPUs[c].ID}]; ok {
			return v, fmt.Sprintf("%.0f", v)
		}
		return math.NaN(), "-"
	}}
}

// Table returns the labels.
func (h Matrix) Table() [][]string {
	rows := [][]string{append([]string{"CPU"}, h.Columns...)}
	for r, name := range h.Rows {
		row := []string{name}
		for c := range h.Columns {
			_, label := h.Value(r, c)
			row = append(row, label)
		}
		rows = append(rows, row)
	}
	return rows
}

// RelationTable sums the pairs up by what the system says that they share.
func RelationTable(res *cores.Result) [][]string {
	rows := [][]string{{"the system says", "pairs", "one way, least ns", "median", "most"}}
	for _, g := range res.Groups {
		rows = append(rows, []string{g.Relation, strconv.Itoa(g.Pairs), Number(g.Min), Number(g.Median), Number(g.Max)})
	}
	return rows
}

// CoresNote says how to read the latencies.
func CoresNote(res *cores.Result) string {
	s := fmt.Sprintf("Measured %d of %d pairs. CPUs are ordered by socket, shared cache and core.", len(res.Pairs), res.AllPairs)
	levels := each(res.Distances, func(d cores.Distance) float64 { return d.Ns })
	s += list(" A cache line moved in ", each(res.Distances, func(d cores.Distance) string {
		if len(levels) == 2 {
			return fmt.Sprintf("%.0f ns (%s) in %s of the readings", d.Ns, distanceName(d.Ns, levels), Percent(d.Share))
		}
		return fmt.Sprintf("%.0f ns in %s of the readings", d.Ns, Percent(d.Share))
	}), ", and ", ".")
	switch {
	case res.Moving > 0:
		s += fmt.Sprintf(" The distance changed during the run for %s, so what the system says of them does not hold throughout.", count(res.Moving, "pair"))
	case res.Machine.Virtual:
		s += " The hypervisor may move virtual CPUs, so what the system says of them may not be so."
	}
	return s
}

// Cores shows core-to-core latencies, as a matrix and as a heat map of characters.
func (d *Doc) Cores(res *cores.Result) {
	d.Heading(MachineLine(res.Machine))
	d.Line(CoresNote(res))
	d.Gap()
	d.Table(RelationTable(res))
	d.Gap()
	h := Latencies(res)
	d.Table(h.Table())
	d.Gap()
	shades := []rune("░▒▓█")
	top := slices.MaxFunc(res.Groups, func(a, b cores.Group) int { return int(a.Max - b.Max) }).Max + 1
	rows := [][]string{{"CPU", fmt.Sprintf("%s from 0 to %.0f ns", string(shades), top)}}
	for r, name := range h.Rows {
		var line strings.Builder
		for c := range h.Columns {
			if v, _ := h.Value(r, c); math.IsNaN(v) {
				line.WriteRune('·')
			} else {
				line.WriteRune(shades[min(len(shades)-1, int(v/top*float64(len(shades))))])
			}
		}
		rows = append(rows, []string{name, line.String()})
	}
	d.Table(rows)
}
