package synthetic

import (
	"golang.org/x/perf/benchfmt"

	"github.com/spinwright/spinwright/internal/gate/benchin"
	"github.com/spinwright/spinwright/internal/gate/compare"
)

// Timed returns a sample of one benchmark.
func Timed(name string, iterations int, ns float64) *benchin.Sample {
	return &benchin.Sample{Results: []*benchfmt.Result{{Name: benchfmt.Name(name), Iters: iterations, Values: []benchfmt.Value{{Value: ns / 1e9, Unit: "sec/op"}}}}}
}

// Record returns a benchmark with a round on a layout of its own for each new time. The old one is 100.
func Record(name string, times ...float64) compare.Record {
	r := compare.Record{Benchmark: benchin.Benchmark{Name: name}}
	for layout, ns := range times {
		r.Rounds = append(r.Rounds, compare.Round{Layout: layout, Old: Timed(name, 1, 100), New: Timed(name, 1, ns)})
	}
	return r
}
