package race

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/spinwright/spinwright/internal/gate/benchin"
	"github.com/spinwright/spinwright/internal/gate/compare"
	"github.com/spinwright/spinwright/internal/gate/gobuild"
)

// taken is the outcome of a request.
type taken struct {
	*benchin.Sample
	wall time.Duration
	err  error
}

// round adds one sample of b on each side, or sets b aside. Its error is ctx's cause.
func (s *scheduler) round(ctx context.Context, b *Benchmark) error {
	if len(b.Rounds) == 0 {
		s.findFixedCost(ctx, b)
	}
	for b.Trouble == nil {
		layout := s.nextLayout(b)
		samples := s.sampleSides(ctx, b, layout)
		switch err := errors.Join(samples[old].err, samples[now].err, samples[control].err); {
		case err != nil && ctx.Err() != nil:
			return context.Cause(ctx)
		case errors.Is(err, errTimeout) && s.isGuessing(b):
			b.cautious, b.Iterations = true, 1
		case err != nil:
			s.retry(ctx, b, layout, samples)
		case s.adjust(b, samples):
			b.Rounds = append(b.Rounds, compare.Round{Layout: layout, Old: samples[old].Sample, New: samples[now].Sample, Control: samples[control].Sample})
			return nil
		}
	}
	return nil
}

// nextLayout returns the one that b has used least, of those in which it has not failed.
func (s *scheduler) nextLayout(b *Benchmark) int {
	uses := make([]int, s.layouts[b.Package])
	for _, r := range b.Rounds {
		if r.Layout != gobuild.Plain {
			uses[r.Layout]++
		}
	}
	best := gobuild.Plain
	for layout, n := range uses {
		if !slices.Contains(b.badLayouts, layout) && (best == gobuild.Plain || n < uses[best]) {
			best = layout
		}
	}
	return best
}

// controlLayout returns the next after a round's own.
func (s *scheduler) controlLayout(b *Benchmark, layout int) int {
	if layout = (layout + 1) % s.layouts[b.Package]; slices.Contains(b.badLayouts, layout) {
		return gobuild.Plain
	}
	return layout
}

// sampleSides runs the sides in a random order.
func (s *scheduler) sampleSides(ctx context.Context, b *Benchmark, layout int) (samples [both + 1]taken) {
	withControl := b.onBothSides() && layout != gobuild.Plain && (b.suspect && len(b.Rounds)%2 == 1 || len(b.Rounds) == 1)
	for _, side := range s.random.Perm(len(samples)) {
		switch {
		case !b.RunsOn(side), side == control && !withControl:
		case side == control:
			samples[side] = s.take(ctx, b, old, s.controlLayout(b, layout))
		default:
			samples[side] = s.take(ctx, b, side, layout)
		}
		// The old side still runs after the new one has failed, since it may fail too.
		if err := samples[side].err; err != nil && (side != now || errors.Is(err, errTimeout) && s.isGuessing(b)) {
			break
		}
	}
	return samples
}

func (s *scheduler) take(ctx context.Context, b *Benchmark, side, layout int) taken {
	ctx, cancel := context.WithTimeoutCause(ctx, s.limit(b, side), errTimeout)
	defer cancel()
	began, r := time.Now(), Request{Benchmark: b, Side: side, Layout: layout, Benchtime: s.benchtime(b)}
	sample, err := s.rig.Take(ctx, r)
	if err == nil && b.slope {
		var short *benchin.Sample
		r.Benchtime = fmt.Sprintf("%dx", fewIterations)
		if short, err = s.rig.Take(ctx, r); err == nil {
			sample.Less(short)
		}
	}
	return taken{sample, time.Since(began), err}
}
