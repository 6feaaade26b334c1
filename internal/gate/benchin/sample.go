package benchin

import (
	"bytes"
	"math"
	"slices"
	"strings"

	"golang.org/x/perf/benchfmt"
)

// A Sample is what one process reported of one benchmark. It has several results if -cpu has several numbers.
type Sample struct {
	Results []*benchfmt.Result
	Units   benchfmt.UnitMetadataMap
}

// ReadSample keeps the results that have one of these names, or all for nil. Without any, it returns ErrNoResults.
func ReadSample(output, pkg string, names []string) (*Sample, error) {
	var s Sample
	var config []benchfmt.Config
	set := func(key, value string) {
		if !slices.ContainsFunc(config, func(c benchfmt.Config) bool { return c.Key == key }) {
			config = append(config, benchfmt.Config{Key: key, Value: []byte(value), File: true})
		}
	}
	notes, err := Read("its output", strings.NewReader(output), Handler{
		Config: func(key, value string) error {
			if key == "goos" || key == "goarch" || key == "cpu" {
				set(key, value)
			}
			return nil
		},
		Result: func(_ string, r *benchfmt.Result) error {
			if set("pkg", pkg); names == nil || slices.Contains(names, string(r.Name)) {
				s.Results = append(s.Results, &benchfmt.Result{Config: config, Name: slices.Clone(r.Name), Iters: r.Iters, Values: slices.Clone(r.Values)})
			}
			return nil
		},
	})
	if s.Units = notes.Units; err == nil && len(s.Results) == 0 {
		err = ErrNoResults
	}
	return &s, err
}

// Value returns that of one row, if there is a sample and it has the row.
func (s *Sample) Value(name, unit string) (value float64, ok bool) {
	if s == nil {
		return 0, false
	}
	for _, r := range s.Results {
		if string(r.Name) == name {
			return r.Value(unit)
		}
	}
	return 0, false
}

// Iterations returns those of the last result.
func (s *Sample) Iterations() int { return max(1, s.Results[len(s.Results)-1].Iters) }

// Seconds returns the longest time of an operation, or zero if none was reported.
func (s *Sample) Seconds() (longest float64) {
	for _, r := range s.Results {
		seconds, _ := r.Value("sec/op")
		longest = max(longest, seconds)
	}
	return longest
}

// Format returns samples in Go's benchmark format.
func Format(samples []*Sample) []byte {
	var text bytes.Buffer
	w, units := benchfmt.NewWriter(&text), benchfmt.UnitMetadataMap{}
	for _, s := range samples {
		for key, meta := range s.Units {
			if units[key] == nil {
				units[key], _ = meta, w.Write(meta) // a buffer does not fail
			}
		}
		for _, r := range s.Results {
			_ = w.Write(r)
		}
	}
	return text.Bytes()
}

// Total returns the seconds of all the iterations, in the slowest result.
func (s *Sample) Total() float64 { return s.Seconds() * float64(s.Iterations()) }

// Less takes off what a sample of fewer iterations cost, and with it any cost that both paid once. That leaves the slope.
func (s *Sample) Less(short *Sample) {
	for _, r := range s.Results {
		n, few := float64(r.Iters), float64(short.Iterations())
		speedUp := 1.0
		for i := range r.Values {
			v := &r.Values[i]
			base, _ := short.Value(string(r.Name), v.Unit)
			slope := (v.Value*n - base*few) / (n - few)
			switch v.Unit {
			case "sec/op":
				const least = 0.01 // of the whole, should a stall make the short sample the longer
				slope = max(slope, least*v.Value)
				speedUp = v.Value / slope
			case "B/op", "allocs/op": // go test has rounded them down
				slope = max(0, math.Ceil(slope))
			case "B/s": // which follows the time
				slope = v.Value * speedUp
			default:
				continue
			}
			*v = benchfmt.Value{Value: slope, Unit: v.Unit}
		}
	}
}
