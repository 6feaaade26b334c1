package race

import (
	"slices"
	"time"

	"github.com/spinwright/spinwright/internal/gate/compare"
	"github.com/spinwright/spinwright/internal/notice"
)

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
		if b.Trouble == nil {
			continue
		}
		n, failed := b.Trouble.Note, false
		if n.Kind, failed = kinds[n.Kind]; failed && !slices.ContainsFunc(warnings, func(w notice.Notice) bool { return w.Kind == n.Kind && w.Place == n.Place && w.Detail == n.Detail }) {
			warnings = append(warnings, n)
		}
	}
	return warnings
}
