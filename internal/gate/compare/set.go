// Package compare judges one set of Go benchmark results against another.
package compare

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"golang.org/x/perf/benchfmt"
	"golang.org/x/perf/benchunit"

	"github.com/spinwright/spinwright/internal/gate/benchin"
)

// A Key identifies a row.
type Key struct{ Package, Name, Unit string }

// A Set is one side's samples.
type Set struct {
	Name     string
	Warnings []string

	skipped    map[Key]bool // benchmarks, with no unit and no GOMAXPROCS
	keys       []Key        // in the order first seen
	benchmarks int          // that is, first units of a line
	values     map[Key]*[]float64
	units      benchfmt.UnitMetadataMap
	machine    map[string][]string // every value seen for each of machineKeys
}

// The configuration lines that describe the machine. All others may differ.
var machineKeys = []string{"goos", "goarch", "cpu", "cpu-id", "emulated"}

// The limits on one side. A row takes about 2 KB by the time that it is printed, and
// a benchmark with -benchmem and a rate has four.
const (
	maxBenchmarks = 125_000
	maxRows       = 4 * maxBenchmarks
)

var errTooManyRows = fmt.Errorf("more than the limit of %d benchmarks, or of %d rows, each of one benchmark in one unit", maxBenchmarks, maxRows)

// Read returns the results in one input.
func Read(name string, in io.Reader) (*Set, error) {
	s := &Set{Name: name, values: map[Key]*[]float64{}, machine: map[string][]string{}, skipped: map[Key]bool{}}
	notes, err := benchin.Read(name, in, benchin.Handler{Config: s.config, Result: s.result})
	s.Warnings, s.units = notes.Unreadable, notes.Units
	for _, b := range notes.Skipped {
		s.skipped[Key{Package: b.Package, Name: b.Name}] = true
	}
	return s, err
}

func (s *Set) config(key, value string) error {
	const enough = 4 // to show that there are several
	if slices.Contains(machineKeys, key) {
		value = strings.Join(strings.Fields(value), " ")
		if seen := s.machine[key]; value != "" && len(seen) < enough && !slices.Contains(seen, value) {
			s.machine[key] = append(seen, value)
		}
	}
	return nil
}

func (s *Set) result(pkg string, r *benchfmt.Result) error {
	name := string(r.Name)
	for i, v := range r.Values {
		if v.Value == 0 {
			_, v.Unit = benchunit.Tidy(1, v.Unit) // the parser leaves a zero in its own unit
		}
		rows := len(s.keys)
		s.add(Key{pkg, name, v.Unit}, v.Value)
		if i == 0 && len(s.keys) > rows {
			s.benchmarks++
		}
		if s.benchmarks > maxBenchmarks || len(s.keys) > maxRows {
			return errTooManyRows
		}
	}
	return nil
}

func (s *Set) add(key Key, more ...float64) {
	values := s.values[key]
	if values == nil {
		values = new([]float64)
		s.values[key], s.keys = values, append(s.keys, key)
	}
	*values = append(*values, more...)
}

// hasSkipped reports whether the benchmark, or one that it is part of, was skipped.
func (s *Set) hasSkipped(key Key) bool {
	if len(s.skipped) == 0 {
		return false
	}
	for name := strings.TrimSuffix(key.Name, procsSuffix(key.Name)); !s.skipped[Key{Package: key.Package, Name: name}]; {
		parent := strings.LastIndexByte(name, '/')
		if parent < 0 {
			return s.skipped[Key{Package: key.Package, Name: key.Name}]
		}
		name = name[:parent]
	}
	return true
}

// rekey returns a copy of s under other keys.
func (s *Set) rekey(f func(Key) Key) *Set {
	out := *s
	out.keys, out.values = nil, map[Key]*[]float64{}
	for _, key := range s.keys {
		out.keys, out.values[f(key)] = append(out.keys, f(key)), s.values[key]
	}
	return &out
}

// only returns the value of f if it is the same for every key.
func (s *Set) only(f func(Key) string) (string, bool) {
	if len(s.keys) == 0 {
		return "", false
	}
	first := f(s.keys[0])
	return first, !slices.ContainsFunc(s.keys, func(k Key) bool { return f(k) != first })
}

// procsSuffix returns the "-8" that ends a name, or "".
func procsSuffix(name string) string {
	if rest := strings.TrimRight(name, "0123456789"); rest != name && strings.HasSuffix(rest, "-") {
		return name[len(rest)-1:]
	}
	return ""
}
