package main

import (
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/spinwright/spinwright/internal/probe/harness"
	"github.com/spinwright/spinwright/internal/probe/runner"
	"github.com/spinwright/spinwright/internal/probe/verdict"
	"github.com/spinwright/spinwright/internal/render"
)

// underRealLoads races variants under every real load of one of probe's questions.
func underRealLoads(probeQuestion, about string, variants ...runner.Variant) race {
	r := question(probeQuestion+"-loads", about, harness.Goroutine, nil, noWork, variants...)
	tiers := builtinQuestion(probeQuestion).RealLoads
	r.RealLoads = func(cpus int) runner.Axis[runner.RealLoad] {
		return runner.Axis[runner.RealLoad]{slices.Concat(tiers(cpus)...)}
	}
	r.Slice = func(harness.Cell) time.Duration { return 40 * time.Millisecond } // several of Go's time slices
	r.report = reportLoads
	return r
}

// reportLoads shows ours against each peer, and against the first of them its costs too.
func reportLoads(d *render.Doc, v *verdict.Verdict) {
	ours, peers := v.Variants[0], v.Variants[1:]
	rows := [][]string{{"workers", "line, ns", "× " + peers[0], "CPU", "p99.9 wait", "longest wait"}}
	for _, peer := range peers[1:] {
		rows[0] = append(rows[0], "× "+peer)
	}
	cells, weights := shown(v)
	var logs float64
	for i, c := range cells {
		r, ok := c.Ratio(ours, peers[0])
		if !ok {
			rows = append(rows, []string{label(c), lineText(c), render.CellNote(c)})
			continue
		}
		logs += weights[i] * math.Log(r.Ratio)
		a, b := c.Variants[ours], c.Variants[peers[0]]
		row := []string{
			label(c), lineText(c), fmt.Sprintf("%.2f (%.2f to %.2f)", r.Ratio, r.Lo, r.Hi), fmt.Sprintf("%.2f", a.CPU/b.CPU),
			render.Span(a.P999) + " / " + render.Span(b.P999), render.Span(a.Max) + " / " + render.Span(b.Max),
		}
		for _, peer := range peers[1:] {
			r, _ := c.Ratio(ours, peer)
			row = append(row, fmt.Sprintf("%.2f", r.Ratio))
		}
		rows = append(rows, row)
	}
	d.Table(append(rows, []string{"geometric mean", "", fmt.Sprintf("%.2f", math.Exp(logs))}))
}
