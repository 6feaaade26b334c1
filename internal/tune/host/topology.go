package host

import (
	"cmp"
	"slices"
)

// A CPU is one hardware thread. Threads with the same Core, Cache or Socket share it.
type CPU struct {
	ID     int    `json:"id"`
	Core   int    `json:"core"`
	Cache  int    `json:"cache"` // the last level
	Socket int    `json:"socket"`
	Kind   string `json:"kind,omitempty"` // "fast", "medium" or "slow", where cores differ
}

// A Topology is a set of CPUs.
type Topology []CPU

// The ways to place workers.
const (
	Compact = "compact" // siblings first, then the same cache, then the same socket
	Near    = "near"    // cores of the same cache first, then of the same socket, and siblings last
	Spread  = "spread"  // other sockets first, then other caches, and siblings last
)

// Placements lists them.
var Placements = []string{Compact, Near, Spread}

func (t Topology) count(key func(CPU) int) int {
	seen := map[int]bool{}
	for _, c := range t {
		seen[key(c)] = true
	}
	return len(seen)
}

// Kinds lists the kinds of core, or just "" if all are alike.
func (t Topology) Kinds() []string {
	var kinds []string
	for _, c := range t {
		kinds = append(kinds, c.Kind)
	}
	slices.Sort(kinds)
	if kinds = slices.Compact(kinds); len(kinds) < 2 {
		return []string{""}
	}
	return kinds
}

// OfKind returns the CPUs of one kind, or all for "".
func (t Topology) OfKind(kind string) Topology {
	return slices.DeleteFunc(slices.Clone(t), func(c CPU) bool { return kind != "" && c.Kind != kind })
}

// Order returns the CPUs in the order in which a placement fills them.
func (t Topology) Order(placement string) Topology {
	t = slices.Clone(t)
	slices.SortFunc(t, func(a, b CPU) int {
		return cmp.Or(a.Socket-b.Socket, a.Cache-b.Cache, a.Core-b.Core, a.ID-b.ID)
	})
	switch placement {
	case Near:
		return deal(t, func(c CPU) int { return c.Core })
	case Spread:
		// Each level deals its groups out in turn, from the innermost level outwards.
		return deal(t, func(c CPU) int { return c.Socket }, func(c CPU) int { return c.Cache }, func(c CPU) int { return c.Core })
	}
	return t
}

// Separable reports whether n workers can be kept within one cache or socket, and
// also be spread over several.
func (t Topology) Separable(n int) bool {
	if n >= len(t) {
		return false
	}
	near, far := t.Order(Near)[:n], t.Order(Spread)[:n]
	return slices.ContainsFunc([]func(CPU) int{func(c CPU) int { return c.Cache }, func(c CPU) int { return c.Socket }}, func(key func(CPU) int) bool {
		return near.count(key) == 1 && far.count(key) > 1
	})
}

func deal(t Topology, levels ...func(CPU) int) Topology {
	if len(levels) == 0 {
		return t
	}
	var groups []Topology
	for start, i := 0, 1; i <= len(t); i++ {
		if i == len(t) || levels[0](t[i]) != levels[0](t[start]) {
			groups, start = append(groups, deal(t[start:i], levels[1:]...)), i
		}
	}
	var dealt Topology
	for turn := 0; len(dealt) < len(t); turn++ {
		for _, g := range groups {
			if turn < len(g) {
				dealt = append(dealt, g[turn])
			}
		}
	}
	return dealt
}

// IDs returns the CPUs' numbers.
func (t Topology) IDs() []int {
	ids := make([]int, len(t))
	for i, c := range t {
		ids[i] = c.ID
	}
	return ids
}
