// Package cores measures how long a cache line takes to go from one CPU to another.
package cores

import (
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/aclements/go-moremath/stats"

	"github.com/spinwright/spinwright/internal/sys/affinity"
	"github.com/spinwright/spinwright/internal/tune/host"
)

// How the system says that two CPUs are related, from near to far.
var relations = []string{"sibling threads", "shared cache", "same socket", "different sockets"}

func relation(a, b host.CPU) string {
	switch {
	case a.Socket != b.Socket:
		return relations[3]
	case a.Core == b.Core:
		return relations[0]
	case a.Cache == b.Cache:
		return relations[1]
	}
	return relations[2]
}

// A Pair is two CPUs and the one-way latency between them.
type Pair struct {
	A        int     `json:"a"`
	B        int     `json:"b"`
	Relation string  `json:"relation"`
	Ns       float64 `json:"ns"`

	samples []float64
}

// A Group sums up the pairs of one relation.
type Group struct {
	Relation string  `json:"relation"`
	Pairs    int     `json:"pairs"`
	Min      float64 `json:"min_ns"`
	Median   float64 `json:"median_ns"`
	Max      float64 `json:"max_ns"`
}

// A Result is one machine's latencies.
type Result struct {
	Schema   int           `json:"schema"`
	Machine  host.Machine  `json:"machine"`
	CPUs     host.Topology `json:"cpus"` // with the nearest together
	AllPairs int           `json:"all_pairs"`
	Groups   []Group       `json:"groups"`
	Pairs    []*Pair       `json:"pairs"`
	// Distances are those that were measured, as probe's other commands tell them apart.
	Distances []Distance `json:"distances"`
	// Moving counts the pairs that were at more than one of them, and so are not related as the system says.
	Moving int `json:"moving_pairs"`
}

// A Distance is one level of latency, and the share of all readings that had it.
type Distance struct {
	Ns    float64 `json:"ns"`
	Share float64 `json:"share"`
}

func (res *Result) findDistances() {
	var all []float64
	for _, p := range res.Pairs {
		if all = append(all, p.samples...); len(FindLevels(p.samples)) > 1 {
			res.Moving++
		}
	}
	levels, counts := FindLevels(all), map[float64]int{}
	for _, ns := range all {
		counts[levels.Nearest(ns)]++
	}
	for _, level := range levels {
		res.Distances = append(res.Distances, Distance{level, float64(counts[level]) / float64(len(all))})
	}
}

const (
	visit     = 2 * time.Millisecond // one look at one pair
	visitCost = 2 * visit            // with moving the threads there
	minVisits = 3
	maxVisits = 100

	leastOnVirtual = 10 * time.Second
)

// choose picks at most limit pairs, taking each relation in turn so that the rare ones are there too.
func choose(t host.Topology, limit int) (chosen []*Pair, all int) {
	byRelation := map[string][]*Pair{}
	for i, a := range t {
		for _, b := range t[i+1:] {
			r := relation(a, b)
			byRelation[r] = append(byRelation[r], &Pair{A: a.ID, B: b.ID, Relation: r})
			all++
		}
	}
	rng := rand.New(rand.NewPCG(1, 1)) // the same pairs every time
	for _, r := range relations {
		pairs := byRelation[r]
		rng.Shuffle(len(pairs), func(i, j int) { pairs[i], pairs[j] = pairs[j], pairs[i] })
	}
	for turn := 0; len(chosen) < min(all, limit); turn++ {
		for _, r := range relations {
			if turn < len(byRelation[r]) {
				chosen = append(chosen, byRelation[r][turn])
			}
		}
	}
	return chosen, all
}

// Measure visits pairs in rounds for at most the given time. Its errors say why nothing can be concluded.
func Measure(ctx context.Context, m host.Machine, budget time.Duration, progress func(string, time.Duration)) (*Result, error) {
	switch {
	case !affinity.Supported:
		return nil, errors.New("probe cannot pin threads on " + m.OS + ", so it cannot tell which cores it measures")
	case m.Emulated:
		return nil, errors.New("the CPU is emulated, so timings say nothing about hardware")
	case m.CPUs < 2 || len(m.Topology) < 2:
		return nil, errors.New("there is one usable CPU, and so no pair to measure")
	}
	return measure(ctx, m, budget, progress, func(a, b int) (float64, error) { return Bounce(a, b, visit) })
}

func measure(ctx context.Context, m host.Machine, budget time.Duration, progress func(string, time.Duration), sample func(a, b int) (float64, error)) (*Result, error) {
	res := &Result{Schema: 1, Machine: m, CPUs: m.Topology.Order(host.Compact)}
	res.Pairs, res.AllPairs = choose(res.CPUs, max(1, int(budget/(minVisits*visitCost))))
	start := time.Now()
	// A hypervisor moves CPUs every few seconds, so under one it takes longer to meet each distance.
	enough := func(visits int) bool {
		return visits >= maxVisits*len(res.Pairs) && (!m.Virtual || time.Since(start) > leastOnVirtual)
	}
	for i := 0; i == 0 || !enough(i) && ctx.Err() == nil && time.Since(start) < budget; i++ {
		progress("cores", time.Since(start))
		p := res.Pairs[i%len(res.Pairs)]
		ns, err := sample(p.A, p.B)
		if err != nil {
			return nil, err
		}
		p.samples = append(p.samples, ns)
	}
	res.Pairs = slices.DeleteFunc(res.Pairs, func(p *Pair) bool { return len(p.samples) == 0 })
	for _, r := range relations {
		var s stats.Sample
		for _, p := range res.Pairs {
			if p.Relation == r {
				p.Ns = stats.Sample{Xs: p.samples}.Quantile(0.5)
				s.Xs = append(s.Xs, p.Ns)
			}
		}
		if len(s.Xs) > 0 {
			res.Groups = append(res.Groups, Group{r, len(s.Xs), slices.Min(s.Xs), s.Quantile(0.5), slices.Max(s.Xs)})
		}
	}
	res.findDistances()
	return res, nil
}
