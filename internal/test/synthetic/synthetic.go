// Package synthetic makes up measurements whose truth is known, for tests.
package synthetic

import (
	"math"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/spinwright/spinwright/internal/probe/asks"
	"github.com/spinwright/spinwright/internal/probe/harness"
	"github.com/spinwright/spinwright/internal/probe/results"
)

// Noise is what stands between a true time and a sample.
type Noise struct {
	Sigma     float64 // of a sample's logarithm
	Drift     float64 // the swing that all variants share, as a fraction
	Disturbed float64 // the share of samples that take up to four times as long
	Modes     float64 // the share that take 1.7 times as long, as beside a busy sibling thread
}

// Typical is like two virtual Zen 3 cores under contention, where the ratio of two
// samples in one round scatters by 5% to 15%.
var Typical = Noise{Sigma: 0.08, Drift: 0.3, Disturbed: 0.04, Modes: 0.05}

// Sample measures a true time at some moment.
func (n Noise) Sample(rng *rand.Rand, ns float64, at time.Duration) harness.Sample {
	ns *= (1 + n.Drift*math.Sin(at.Seconds())) * math.Exp(n.Sigma*rng.NormFloat64())
	if rng.Float64() < n.Disturbed {
		ns *= 1 + 3*rng.Float64()
	}
	if rng.Float64() < n.Modes {
		ns *= 1.7
	}
	return harness.Sample{Ops: uint64(1 + 2e6/ns), NsPerOp: ns, Fairness: 0.9, P99: ns, Max: 10 * ns}
}

// A Truth gives a variant's time in a cell, while a cache line takes lineNs.
type Truth func(variant string, c harness.Cell, lineNs float64) float64

// A Design is a question to make up. Its first variant is the one that has a control.
type Design struct {
	Name     string
	Variants []string
	Cells    []harness.Cell
	Rounds   int
	Noise    Noise
	Truth    Truth
	// Line gives the transfer time in a round of a contended cell. It may be nil.
	Line func(round int) float64
	// Skip leaves a variant other than the first out of a round. It may be nil.
	Skip func(variant string, round int) bool
}

// Threads returns a cell for each number of workers, on so many CPUs.
func Threads(cpus int, workers ...int) (cells []harness.Cell) {
	for _, n := range workers {
		cells = append(cells, harness.Cell{Mode: harness.Thread, Workers: n, CPUs: cpus})
	}
	return cells
}

// Question takes the samples.
func (d Design) Question(seed uint64) *results.Question {
	rng, q := rand.New(rand.NewPCG(seed, 1)), &results.Question{Name: d.Name}
	for _, cell := range d.Cells {
		c := &results.Cell{Cell: cell}
		for round := range d.Rounds {
			var lineNs float64
			if d.Line != nil && cell.Contended() {
				lineNs = d.Line(round) * (0.9 + 0.2*rng.Float64())
			}
			for i, variant := range append(slices.Clone(d.Variants), d.Variants[0]) {
				if variant != d.Variants[0] && d.Skip != nil && d.Skip(variant, round) {
					continue
				}
				sample := d.Noise.Sample(rng, d.Truth(variant, cell, lineNs), time.Duration(round)*time.Second/5)
				if i == len(d.Variants) {
					variant += results.ControlSuffix
				}
				c.Add(variant, results.Sample{Sample: sample, Round: round, LineNs: lineNs})
			}
		}
		q.Cells = append(q.Cells, c)
	}
	return q
}

// ArmVariants are the spinlocks of an Arm CPU with every delay, the default first.
func ArmVariants() (variants []string) {
	for _, acquire := range []string{"ttas", "tas", "cas"} {
		for _, delay := range []string{"isb", "none", "loop", "yield", "sb", "wfe"} {
			variants = append(variants, acquire+"+"+delay)
		}
	}
	return variants
}

// ArmLengths are the variants of the question about the length of a delay, the default first.
func ArmLengths() (variants []string) {
	for _, kind := range []string{"isb", "loop"} {
		for n := 1; n <= 256; n *= 2 {
			variants = append(variants, asks.LengthName(kind, n))
		}
	}
	return append(variants, "none:0")
}

// Published is the pattern that PostgreSQL's developers measured on Arm: without ISB,
// 0.85 times the throughput up to 8 workers and 4 times from 64.
func Published(variant string, c harness.Cell, _ float64) float64 {
	const ns = 100
	if !c.Contended() || !slices.Contains([]string{"ttas+none", "ttas+loop", "tas+none", "tas+loop"}, variant) {
		return ns
	}
	along := min(1, max(0, math.Log2(float64(c.Workers)/8)/3))
	return ns / (0.85 * math.Pow(4/0.85, along))
}
