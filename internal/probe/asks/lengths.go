package asks

import (
	"slices"
	"strconv"
	"strings"

	"github.com/spinwright/spinwright/internal/raw"
)

// Lengths is the question that sweeps the time between polls.
const Lengths = "delay"

// Its questions by name.
const (
	BestLength    = "length"
	AtEqualLength = "instruction"
)

// LengthName names its variant that waits with one kind of delay, for as long as n of the CPU's usual one.
func LengthName(kind string, n int) string { return kind + ":" + strconv.Itoa(n) }

// Length is the reverse. The kind is "" for any other variant.
func Length(variant string) (kind string, n int) {
	kind, number, _ := strings.Cut(variant, ":")
	n, err := strconv.Atoi(number)
	if err != nil || n < 0 || !slices.Contains(raw.DelayNames[:], kind) {
		return "", 0
	}
	return kind, n
}

// lengths lists a contrast of two kinds for each length that has both, the shortest first.
func (t table) lengths(a, b string) (found []Contrast) {
	var all []int
	for _, name := range t {
		if kind, n := Length(name); kind == a {
			all = append(all, n)
		}
	}
	for _, n := range slices.Sorted(slices.Values(all)) {
		found = t.add(found, Side{LengthName(a, n), a}, Side{LengthName(b, n), b}, strconv.Itoa(n))
	}
	return found
}
