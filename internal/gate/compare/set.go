// Package compare judges one set of Go benchmark results against another.
package compare

import (
	"io"
	"slices"
	"strings"

	"golang.org/x/perf/benchfmt"
	"golang.org/x/perf/benchunit"

	"github.com/spinwright/spinwright/internal/gate/benchin"
)

// A Key identifies a row.
type Key struct{ Package, Name, Unit string }

// A Set is one side's samples. The zero value is empty.
type Set struct {
	Name     string
	Warnings []string

	keys    []Key // in the order first seen
	values  map[Key]*[]float64
	units   benchfmt.UnitMetadataMap
	machine map[string][]string // every value seen for each of machineKeys
}

// The configuration lines that describe the machine. All others may differ.
var machineKeys = []string{"goos", "goarch", "cpu", "cpu-id", "emulated"}

// Read returns the results in one input.
func Read(name string, in io.Reader) (*Set, error) {
	s := &Set{Name: name}
	return s, s.Add(name, in)
}

// Add reads more results into s.
func (s *Set) Add(name string, in io.Reader) error {
	if s.values == nil {
		s.values, s.units, s.machine = map[Key]*[]float64{}, benchfmt.UnitMetadataMap{}, map[string][]string{}
	}
	notes, err := benchin.Read(name, in, benchin.Handler{Config: s.config, Result: s.result})
	s.Warnings = append(s.Warnings, notes.Unreadable...)
	for key, meta := range notes.Units {
		s.units[key] = meta
	}
	return err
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
	for _, v := range r.Values {
		if v.Value == 0 {
			_, v.Unit = benchunit.Tidy(1, v.Unit) // the parser leaves a zero in its own unit
		}
		key := Key{pkg, name, v.Unit}
		values := s.values[key]
		if values == nil {
			values = new([]float64)
			s.values[key], s.keys = values, append(s.keys, key)
		}
		*values = append(*values, v.Value)
	}
	return nil
}

// Keys lists s's rows.
func (s *Set) Keys() []Key { return s.keys }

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

// ProcsSuffix returns the "-8" that ends a name, or "".
func ProcsSuffix(name string) string {
	if rest := strings.TrimRight(name, "0123456789"); rest != name && strings.HasSuffix(rest, "-") {
		return name[len(rest)-1:]
	}
	return ""
}
