package runner

import (
	"context"
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/spinwright/spinwright/internal/probe/cores"
	"github.com/spinwright/spinwright/internal/probe/harness"
	"github.com/spinwright/spinwright/internal/probe/results"
)

// A job is the sampling of one cell.
type job struct {
	*part
	cell       plannedCell
	data       *results.Cell
	rounds     int           // that were kept
	sampleTime time.Duration // an estimate at first, and then that of the last round
	distances  []*distance
	longer     *job     // the next in a search
	follows    []string // the variants that it is for, if it is part of one
}

// gauge times a cache line between two CPUs, in a small part of the shortest sample.
func gauge(a, b int) (float64, error) { return cores.Bounce(a, b, 50*time.Microsecond) }

// round takes one sample of each of the variants, which are indices, in the given
// order. It returns nil if it could not take all of them.
func (j *job) round(ctx context.Context, variants, order []int) ([]harness.Sample, error) {
	const attempts = 3
	samples := make([]harness.Sample, len(variants))
	for _, i := range order {
		err := harness.ErrUnscheduled
		for try := 0; try < attempts && errors.Is(err, harness.ErrUnscheduled) && ctx.Err() == nil; try++ {
			samples[i], err = j.undisturbed(variants[i])
		}
		_, wrong := errors.AsType[*harness.WrongError](err)
		switch {
		case err == nil:
		case errors.Is(err, harness.ErrUnscheduled), !wrong && ctx.Err() != nil:
			return nil, nil //nolint:nilerr // the round is dropped; Ctrl-C may have hit a worker process too
		default:
			return nil, fmt.Errorf("%s: variant %s at %v: %w", j.Name, j.variants[variants[i]].Name, j.cell.Cell, err)
		}
	}
	return samples, nil
}

// undisturbed takes a sample again if its workers were kept off their CPUs, as a busy host does to a
// virtual machine for milliseconds at a time. The others then have the lock to themselves, or wait for
// an absent holder. It never looks at the result, so it favours no variant.
func (j *job) undisturbed(variant int) (harness.Sample, error) {
	const tolerated, retakes = 0.05, 4 // interrupts take about 1%; after so many the host is busy for good
	best, err := j.sample(variant)
	if !j.NeverSleeps || j.cell.Oversubscribed() || j.cell.Mode == harness.Goroutine {
		return best, err
	}
	for i := 0; i < retakes && err == nil && best.Absence > tolerated; i++ {
		var s harness.Sample
		if s, err = j.sample(variant); s.Absence < best.Absence {
			best = s
		}
	}
	return best, err
}

func (j *job) sample(variant int) (harness.Sample, error) {
	v, setup := j.variants[variant], j.cell.Setup
	setup.Round, setup.Control = j.rounds, variant == j.control()
	s, err := v.sample(setup)
	if err != nil || !j.cell.real {
		return s, err
	}
	setup.TimesAll = true
	timed, err := v.sample(setup)
	s.P99, s.P999, s.Max = timed.P99, timed.P999, timed.Max
	return s, err
}

func (v Variant) sample(setup harness.Setup) (harness.Sample, error) {
	if setup.Mode == harness.Process || v.New == nil {
		return v.Sample(setup)
	}
	trial, err := v.New(setup)
	if err != nil {
		return harness.Sample{}, err
	}
	return harness.Measure(setup, trial)
}

func (p *part) control() int { return len(p.variants) - 1 }

// record keeps a round, with the line's transfer time before and after it.
func (j *job) record(variants []int, samples []harness.Sample, before, after float64) {
	lineNs := math.Round(100*math.Sqrt(before*after)) / 100
	for i, variant := range variants {
		samples[i].Absence = 0 // so that it is the same in memory as on disk
		j.data.Add(j.variants[variant].Name, results.Sample{Sample: samples[i], Round: j.rounds, LineNs: lineNs})
	}
	j.rounds++
}
