package benchin

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"golang.org/x/perf/benchfmt"
)

// A Key identifies a row: one benchmark in one unit.
type Key struct{ Package, Name, Unit string }

// A Set is one side's samples.
type Set struct {
	Name    string
	Keys    []Key // in the order first seen
	Values  map[Key][]float64
	Machine map[string][]string // the values seen for each of MachineKeys
	Notes
}

// MachineKeys are the configuration lines that describe the machine. All others may differ.
var MachineKeys = []string{"goos", "goarch", "cpu", "cpu-id", "emulated"}

// The limits on one side. A row takes about 2 KB by the time that it is printed, and
// a benchmark with -benchmem and a rate has four.
const (
	maxBenchmarks = 125_000
	maxRows       = 4 * maxBenchmarks
)

var errTooManyRows = fmt.Errorf("more than the limit of %d benchmarks, or of %d rows, each of one benchmark in one unit", maxBenchmarks, maxRows)

// NewSet returns one with no samples.
func NewSet(name string) *Set {
	return &Set{Name: name, Values: map[Key][]float64{}, Machine: map[string][]string{}, Notes: Notes{Units: benchfmt.UnitMetadataMap{}}}
}

// ReadSet returns the results in one input.
func ReadSet(name string, in io.Reader) (_ *Set, err error) {
	s, benchmarks := NewSet(name), 0
	s.Notes, err = Read(name, in, Handler{Config: s.config, Result: func(pkg string, r *benchfmt.Result) error {
		rows := len(s.Keys)
		if s.Add(pkg, r); len(s.Keys)-rows == len(r.Values) {
			benchmarks++
		}
		if benchmarks > maxBenchmarks || len(s.Keys) > maxRows {
			return errTooManyRows
		}
		return nil
	}})
	return s, err
}

func (s *Set) config(key, value string) error {
	const enough = 4 // to show that there are several
	if slices.Contains(MachineKeys, key) {
		value = strings.Join(strings.Fields(value), " ")
		if seen := s.Machine[key]; value != "" && len(seen) < enough && !slices.Contains(seen, value) {
			s.Machine[key] = append(seen, value)
		}
	}
	return nil
}

// Add adds a result's values.
func (s *Set) Add(pkg string, r *benchfmt.Result) {
	name := string(r.Name)
	for _, v := range r.Values {
		key := Key{pkg, name, v.Unit}
		values, known := s.Values[key]
		if !known {
			s.Keys = append(s.Keys, key)
		}
		s.Values[key] = append(values, v.Value)
	}
}

// HasSkipped reports whether a row's benchmark, or one that it is part of, was skipped.
func (s *Set) HasSkipped(key Key) bool {
	for name := strings.TrimSuffix(key.Name, ProcsSuffix(key.Name)); !s.Skipped[Benchmark{key.Package, name}]; {
		parent := strings.LastIndexByte(name, '/')
		if parent < 0 {
			return s.Skipped[Benchmark{key.Package, key.Name}]
		}
		name = name[:parent]
	}
	return true
}

// ProcsSuffix returns the "-8" that ends a name, or "".
func ProcsSuffix(name string) string {
	if rest := strings.TrimRight(name, "0123456789"); rest != name && strings.HasSuffix(rest, "-") {
		return name[len(rest)-1:]
	}
	return ""
}

// Merge adds a sample, which may be nil.
func (s *Set) Merge(pkg string, sample *Sample) {
	if sample == nil {
		return
	}
	maps.Copy(s.Units, sample.Units)
	for _, r := range sample.Results {
		s.Add(pkg, r)
	}
}
