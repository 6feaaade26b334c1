package race

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/spinwright/spinwright/internal/gate/benchin"
	"github.com/spinwright/spinwright/internal/gate/compare"
	"github.com/spinwright/spinwright/internal/gate/gobuild"
	"github.com/spinwright/spinwright/internal/notice"
)

// mishaps are the failures of a benchmark that have not set it aside.
type mishaps struct {
	failures   [both]int
	badLayouts []int
	passing    *notice.Notice // the first that did not repeat
}

// retry follows a round that failed. It runs both sides again in the plain layout, and sets the
// benchmark aside only if that fails too, or if it has failed often. Otherwise the race goes on in other layouts.
func (s *scheduler) retry(ctx context.Context, b *Benchmark, layout int, samples [both + 1]taken) {
	// A benchmark that fails now and then on both sides has so many failures on the new one alone once in 256 times.
	const reruns, often = 3, 8
	side, err := culprit(samples)
	if samples[control].err != nil {
		layout = s.controlLayout(b, layout)
	}
	b.badLayouts = append(b.badLayouts, layout)
	if b.failures[side]++; b.failures[side] >= often {
		if b.failures[old] > 0 {
			side = old
		}
		s.giveUp(b, side, err)
		return
	}
	blamed := side
	for range reruns {
		again, failure := culprit(s.sampleSides(ctx, b, gobuild.Plain))
		if ctx.Err() != nil {
			return
		} else if failure == nil {
			b.passed(side, layout, s.Seed, err.Error())
			return
		}
		if again == old && blamed == now {
			blamed, err = old, failure
		}
		if errors.Is(failure, errTimeout) { // which is too dear to repeat
			break
		}
	}
	s.giveUp(b, blamed, err)
}

// culprit returns the side that failed in a round, if any. That is the new one only if the old one worked.
func culprit(samples [both + 1]taken) (side int, err error) {
	if err := cmp.Or(samples[old].err, samples[control].err); err != nil {
		return old, err
	}
	return now, samples[now].err
}

// passed notes a failure that did not repeat.
func (b *Benchmark) passed(side, layout, seed int, why string) {
	sides := [both]string{old: "old", now: "new"}
	b.passing = cmp.Or(b.passing, &notice.Notice{Kind: notice.FailedOnce, Name: b.Name, Place: b.Package, Names: sides[side : side+1], Of: layout, Count: seed, Detail: why})
}

func (s *scheduler) giveUp(b *Benchmark, side int, err error) {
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

func (b *Benchmark) setAside(p compare.Problem, note notice.Notice) {
	b.Trouble = &compare.Trouble{Problem: p, Note: note}
}

// blame sets a benchmark aside because it failed on a side. The note has the facts for a warning too.
func (b *Benchmark) blame(side int, note notice.Notice) {
	note.Name, note.Place, note.Kind = b.Name, b.Package, notice.FailsOnBase
	if side != now {
		b.setAside(compare.BrokenOnBase, note)
		return
	}
	note.Kind = notice.FailsNow
	b.setAside(compare.BrokenNow, note)
}

// blameTimeout is for a benchmark that outlasted a limit on the new side, twice.
func (b *Benchmark) blameTimeout(limit, onBase time.Duration) {
	if b.RunsOn(old) && onBase < limit/4 {
		b.setAside(compare.BrokenNow, notice.Notice{Kind: notice.HangsNow, Time: limit, Base: onBase})
		return
	}
	b.setAside(compare.TooSlow, notice.Notice{Kind: notice.SlowNow, Time: limit})
	b.Trouble.SeemsSlower = b.RunsOn(old) && onBase < limit/2
}

// Failures has a warning for each. A package that does not build is one failure, however many benchmarks it has.
func Failures(benchmarks []*Benchmark) (warnings []notice.Notice) {
	kinds := map[notice.Kind]notice.Kind{notice.FailsOnBase: notice.FailedOnBase, notice.FailsNow: notice.FailedNow}
	for _, b := range benchmarks {
		if b.Trouble == nil || b.Untouched {
			if b.passing != nil {
				warnings = append(warnings, *b.passing)
			}
			continue
		}
		n, failed := b.Trouble.Note, false
		if n.Kind, failed = kinds[n.Kind]; failed && !slices.ContainsFunc(warnings, func(w notice.Notice) bool { return w.Kind == n.Kind && w.Place == n.Place && w.Detail == n.Detail }) {
			warnings = append(warnings, n)
		}
	}
	return warnings
}
