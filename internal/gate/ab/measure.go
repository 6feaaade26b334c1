package ab

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/spinwright/spinwright/internal/gate/compare"
)

const (
	// Many short samples beat a few long ones: shuffling cancels only the noise
	// that outlasts a round.
	minSample, maxSample = 10 * time.Millisecond, 40 * time.Millisecond
	// go test overshoots -benchtime while it looks for an iteration count.
	overshoot = 1.6

	maxRounds = 400
)

// plan returns the -benchtime, and the number of rounds that every benchmark gets.
func (e *experiment) plan() (benchtime string, screening int, err error) {
	screening = compare.SamplesNeeded(e.rows)
	var fixed time.Duration
	var samples float64
	for _, b := range e.benchmarks {
		fixed += time.Duration(screening) * b.overhead
		samples += float64(screening*sides*b.copies) * overshoot
	}
	// Screening gets at most a third of the time, if samples can be that short.
	sample := min(max(time.Duration(float64(e.Time/3-fixed)/samples), minSample), maxSample).Round(time.Millisecond)
	if benchtime = e.flags.benchtime; benchtime == "" {
		benchtime = sample.String()
	} else if sample, err = time.ParseDuration(benchtime); err != nil {
		sample = 0 // a count of iterations, whose time is not known yet
	}
	// With screening's samples alone, one disturbed sample hides a regression.
	if need := (fixed + time.Duration(samples*float64(sample))) * 3 / 2; need > e.Time {
		return "", 0, &TooShortError{e.Time, (need*5/4 + time.Second).Truncate(time.Second), len(e.benchmarks)}
	}
	return benchtime, screening, nil
}

func (e *experiment) measure(ctx context.Context) error {
	benchtime, screening, err := e.plan()
	if err != nil {
		return err
	}
	start := time.Now()
	for round, todo := 0, slices.Clone(e.benchmarks); len(todo) > 0; {
		rand.Shuffle(len(todo), func(i, j int) { todo[i], todo[j] = todo[j], todo[i] })
		for _, b := range todo {
			if time.Since(start) > e.Time && round >= screening {
				return nil
			}
			e.Progress(b.name, time.Since(start))
			if err := e.round(ctx, b, benchtime); err != nil {
				return err
			}
		}
		round++
		if need := time.Since(start) / time.Duration(round) * time.Duration(screening); round <= 2 && need > e.Time*6/5 {
			return &TooShortError{e.Time, (2*need + time.Second).Truncate(time.Second), len(e.benchmarks)}
		}
		if round >= screening {
			todo = e.suspects(screening, time.Since(start) < e.Time/3)
		}
	}
	return nil
}

// round takes one sample of b on each side, or none.
func (e *experiment) round(ctx context.Context, b *benchmark, benchtime string) error {
	var suffixes []string
	for key, other := range e.byName {
		if other == b {
			suffixes = append(suffixes, compare.ProcsSuffix(key[1]))
		}
	}
	var outputs [sides]string
	for _, s := range rand.Perm(sides) {
		if bin := b.binaries[s]; bin != nil {
			var err error
			if outputs[s], _, err = bin.run(ctx, b.pattern(suffixes), benchtime, e.flags.run); err != nil {
				return err
			}
		}
	}
	for s, out := range outputs {
		if b.binaries[s] != nil {
			e.sides[s].raw.WriteString(out)
			if err := e.sides[s].set.Add(b.pkg+" "+b.name, strings.NewReader(out)); err != nil {
				return err
			}
		}
	}
	b.rounds++
	return nil
}

// suspects lists the benchmarks that deserve another round: those that a
// regression beyond the threshold is not ruled out for. While there is time to
// spare and no suspect, that is all of them.
func (e *experiment) suspects(screening int, timeToSpare bool) []*benchmark {
	suspect := map[*benchmark]bool{}
	for _, r := range compare.Compare(&e.sides[base].set, &e.sides[work].set, e.Compare).Rows {
		b := e.byName[[2]string{r.Package, r.Name}]
		if b == nil || !r.Gates() {
			continue
		}
		worst := r.Worsening(*r.New)
		if r.OldInterval != nil && r.NewInterval != nil && *r.Old != 0 {
			worst += math.Hypot(r.OldInterval[1]-r.OldInterval[0], r.NewInterval[1]-r.NewInterval[0]) / 2 / math.Abs(*r.Old)
		}
		// A regression is settled once it has outlasted many more rounds by a wide margin.
		settled := r.Verdict == compare.Regressed && b.rounds >= 5*screening && 2*r.Worsening(*r.New)-worst > 2*r.Threshold
		if r.Verdict == compare.Unknown || worst > r.Threshold && !settled {
			suspect[b] = true
		}
	}
	return slices.DeleteFunc(slices.Clone(e.benchmarks), func(b *benchmark) bool {
		compared := b.binaries[base] != nil && b.binaries[work] != nil
		return b.rounds >= maxRounds || !suspect[b] && (len(suspect) > 0 || !timeToSpare || !compared)
	})
}

// judge compares, and lets a change stand only if the control bears it out.
func (e *experiment) judge() *compare.Result {
	res := compare.Compare(&e.sides[base].set, &e.sides[work].set, e.Compare)
	twins := map[compare.Key]*compare.Row{}
	for _, r := range compare.Compare(&e.sides[base].set, &e.sides[control].set, e.Compare).Rows {
		twins[r.Key()] = r
	}
	for _, r := range res.Rows {
		twin := twins[r.Key()]
		if r.Verdict != compare.Regressed && r.Verdict != compare.Improved || twin == nil || twin.New == nil {
			continue
		}
		change, noise := r.Worsening(*r.New), r.Worsening(*twin.New)
		if !(math.Abs(change) > math.Abs(noise) && math.Abs(change-noise) > r.Threshold) {
			r.Verdict, r.Note = compare.Same, "the control moved too"
		}
	}
	res.Conclude()
	return res
}
