//go:build explore

package main

import (
	"github.com/spinwright/spinwright/atomics"
	"github.com/spinwright/spinwright/internal/test/explore"
	"github.com/spinwright/spinwright/tas"
)

func sumScenarios() []scenario {
	return []scenario{
		{"striped/update", 20, stripedUpdate},
		{"striped/alone", 6, stripedAlone},
		{"counter/drain", 10, func() { draining[int64](new(atomics.Counter)) }},
		{"float-counter/drain", 10, func() { draining[float64](new(atomics.FloatCounter)) }},
		{"float64/add", 6, floatAdd},
	}
}

func stripedUpdate() {
	anyMachine()
	s := new(tas.Striped[guarded])
	total := func() (n int) {
		s.Each(func(g *guarded) {
			g.read()
			n += g.writes
		})
		return n
	}
	const updaters = 3
	for range updaters {
		explore.Go(func() { s.Update((*guarded).write) })
	}
	total()
	explore.Join()
	explore.Assert(total() == updaters, "no update is lost")
}

func stripedAlone() {
	anyMachine()
	s := new(tas.Striped[guarded])
	copies := func() (n int) {
		s.Each(func(*guarded) { n++ })
		return n
	}
	explore.Go(func() { copies(); copies() })
	explore.Go(func() { copies() })
	s.Update((*guarded).write)
	s.Update((*guarded).write)
	explore.Join()
	explore.Assert(copies() == 1, "readers make no copies")
}

type counter[N int64 | float64] interface {
	Add(N)
	Load() N
	Drain() N
}

// draining adds powers of 4, so that an add which is lost or doubled cannot be made up for by another.
func draining[N int64 | float64](c counter[N]) {
	var drained N
	explore.Go(func() { c.Add(1); c.Add(4) })
	explore.Go(func() { c.Add(16); c.Add(64) })
	explore.Go(func() { drained = c.Drain() })
	mine := c.Drain()
	explore.Join()
	explore.Assert(drained+mine+c.Load() == 1+4+16+64, "each Add is in exactly one Drain, or in what is left")
}

func floatAdd() {
	sum, highest := new(atomics.Float64), new(atomics.Float64)
	for _, delta := range []float64{1, 4, 16} {
		explore.Go(func() { highest.Advance(sum.Add(delta)) })
	}
	explore.Join()
	explore.Assert(sum.Load() == 21 && highest.Load() == 21, "no Add is lost, and Advance never lowers")
}
