package race

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/spinwright/spinwright/internal/gate/benchin"
	"github.com/spinwright/spinwright/internal/gate/compare"
	"github.com/spinwright/spinwright/internal/notice"
)

// taken is the outcome of a request.
type taken struct {
	*benchin.Sample
	wall time.Duration
	err  error
}

// round adds one sample of b on each side, or sets b aside. Its error is ctx's cause.
func (s *scheduler) round(ctx context.Context, b *Benchmark) error {
	layout := s.nextLayout(b)
	for b.Trouble == nil {
		samples := s.sampleSides(ctx, b, layout)
		switch err := errors.Join(samples[old].err, samples[now].err, samples[control].err); {
		case err != nil && ctx.Err() != nil:
			return context.Cause(ctx)
		case errors.Is(err, errTimeout) && s.isGuessing(b):
			b.cautious, b.Iterations = true, 1
		case err != nil:
			s.giveUp(b, samples)
		case s.adjust(b, samples):
			b.Rounds = append(b.Rounds, compare.Round{Layout: layout, Old: samples[old].Sample, New: samples[now].Sample, Control: samples[control].Sample})
			return nil
		}
	}
	return nil
}

// nextLayout returns the one that b has used least.
func (s *scheduler) nextLayout(b *Benchmark) int {
	uses := make([]int, s.layouts[b.Package])
	for _, r := range b.Rounds {
		uses[r.Layout]++
	}
	return slices.Index(uses, slices.Min(uses))
}

// sampleSides runs the sides in a random order. One that outlasts its limit gets a second chance.
func (s *scheduler) sampleSides(ctx context.Context, b *Benchmark, layout int) (samples [both + 1]taken) {
	withControl := b.onBothSides() && (b.suspect && len(b.Rounds)%2 == 1 || len(b.Rounds) == 1)
	for _, side := range s.random.Perm(len(samples)) {
		if !b.RunsOn(side) || side == control && !withControl {
			continue
		}
		samples[side] = s.take(ctx, b, side, layout)
		timedOut := errors.Is(samples[side].err, errTimeout)
		if timedOut && (side == now || len(b.Rounds) > 0) && !s.isGuessing(b) {
			samples[side] = s.take(ctx, b, side, layout)
		}
		// The old side still runs after the new one has failed, since it may fail too.
		if samples[side].err != nil && (side != now || timedOut && s.isGuessing(b)) {
			break
		}
	}
	return samples
}

func (s *scheduler) take(ctx context.Context, b *Benchmark, side, layout int) taken {
	ctx, cancel := context.WithTimeoutCause(ctx, s.limit(b, side), errTimeout)
	defer cancel()
	if side == control {
		side, layout = old, (layout+1)%s.layouts[b.Package]
	}
	began := time.Now()
	sample, err := s.rig.Take(ctx, Request{Benchmark: b, Side: side, Layout: layout, Benchtime: s.benchtime(b)})
	return taken{sample, time.Since(began), err}
}

// giveUp blames the new side only if the old one worked.
func (s *scheduler) giveUp(b *Benchmark, samples [both + 1]taken) {
	side, err := old, cmp.Or(samples[old].err, samples[control].err)
	if err == nil {
		side, err = now, samples[now].err
	}
	switch {
	case errors.Is(err, benchin.ErrNoResults):
		b.setAside(compare.UnstableName, notice.Notice{Kind: notice.NameChanges})
	case errors.Is(err, errTimeout) && side == now:
		b.blameTimeout(s.limit(b, now), b.wall[old])
	case errors.Is(err, errTimeout):
		b.setAside(compare.TooSlow, notice.Notice{Kind: notice.SlowOnBase, Time: s.limit(b, old)})
	default:
		b.blame(side, notice.Notice{Detail: err.Error(), Change: s.Change})
	}
}
