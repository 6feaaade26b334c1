// Package hunt runs a module's tests in search of deadlocks. They have been built with the lockdebug tag and package watch.
//
//  1. Run each package once. Where a test is stuck or crashes, go on with the others.
//  2. Run them again and again with delays, so that their goroutines meet in other orders.
//  3. Name what the logs and the scenes of all those processes show, and give each fault once.
//
// This file has the first two. process.go watches one process, transcript.go reads its output, and evidence.go and reports.go do the third.
package hunt

import (
	"cmp"
	"context"
	"maps"
	"regexp"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/spinwright/spinwright/internal/gate/gobuild"
	"github.com/spinwright/spinwright/internal/notice"
	"github.com/spinwright/spinwright/internal/try/advice"
	"github.com/spinwright/spinwright/internal/try/locks"
	"github.com/spinwright/spinwright/internal/wait/deadlock"
)

// Rules are the user's.
type Rules struct {
	Shakes int // or ByTime
	Seed   int
	Strict bool // report goroutines that are only left idle
	Ignore []*regexp.Regexp
}

// ByTime has the tests shaken for Options.Time in all.
const ByTime = -1

// Options say how to hunt.
type Options struct {
	Rules
	Time     time.Duration // for each package's tests
	End      string        // the end of the name of the test that calls watch.End
	ClassOf  func([]locks.Frame) locks.Class
	Relative func(path string) string
	Step     func(notice.Notice)
	Progress func(what string, elapsed time.Duration)
}

type hunt struct {
	Options
	builder *gobuild.Builder
	*evidence
	began time.Time // the present step
}

// A target is one package, and what has become of its tests. One goroutine has it at a time.
type target struct {
	*gobuild.Package
	passed, failed map[string]bool // in the plain run
	skipped        []string        // in later runs, since they are stuck or end the process
	isActive       bool            // they use a lock or a channel
	isSlow         bool            // they did not end in time
	repeats        *bool           // they pass twice in one process; nil until it matters
	shaken         int             // runs
	noted          map[string]bool // tests that fail only when shaken
	warnings       []notice.Notice
}

// Run returns what it knows so far if ctx ends. It also returns the locks that any test took.
func Run(ctx context.Context, b *gobuild.Builder, packages []*gobuild.Package, o Options) (_ *advice.Hunt, taken map[*locks.Lock]bool, _ error) {
	h := &hunt{Options: o, builder: b, evidence: newEvidence(o.ClassOf)}
	var targets []*target
	for _, p := range packages {
		targets = append(targets, &target{Package: p, passed: map[string]bool{}, failed: map[string]bool{}, noted: map[string]bool{}})
	}
	err := h.each(targets, func(t *target, _ int) error { return h.runPlain(ctx, t) })
	worth := slices.DeleteFunc(slices.Clone(targets), func(t *target) bool { return t.isSlow || !t.isActive && h.Shakes == ByTime })
	if err == nil && ctx.Err() == nil && h.Shakes != 0 && len(worth) > 0 {
		h.Step(notice.Notice{Kind: notice.Shaking, Count: max(0, h.Shakes), Time: h.Time, Of: h.Seed})
		err = h.each(worth, func(t *target, left int) error {
			turns := (left + b.AtOnce() - 1) / b.AtOnce()
			return h.shake(ctx, t, (h.Time-time.Since(h.began))/time.Duration(turns))
		})
	}
	result := h.conclude(h.Rules, h.Relative)
	for _, t := range targets {
		result.Passed, result.Failed, result.Shaken = result.Passed+len(t.passed), result.Failed+len(t.failed), result.Shaken+t.shaken
		result.Warnings = append(result.Warnings, t.warnings...)
		if t.isSlow {
			result.Slow++
		}
	}
	return result, h.taken, err
}

// each does a job for several targets at a time, as go test would. left counts those that have not begun, with this one.
func (h *hunt) each(targets []*target, job func(t *target, left int) error) error {
	h.began = time.Now()
	var next atomic.Int64
	var workers sync.WaitGroup
	errs := make([]error, len(targets))
	for range h.builder.AtOnce() {
		workers.Go(func() {
			for i := int(next.Add(1)) - 1; i < len(targets); i = int(next.Add(1)) - 1 {
				errs[i] = job(targets[i], len(targets)-i)
			}
		})
	}
	workers.Wait()
	return cmp.Or(errs...)
}

// limit is for one run of a package's tests.
func (h *hunt) limit() time.Duration { return cmp.Or(h.builder.Timeout(), h.Time) }

func (h *hunt) runPlain(ctx context.Context, t *target) error {
	var done []string // whose goroutines have been looked at
	for deadline := time.Now().Add(h.limit()); ctx.Err() == nil; {
		p, err := h.run(ctx, t, launch{count: max(1, h.builder.Count), skip: slices.Concat(t.skipped, done), limit: time.Until(deadline)})
		if err != nil {
			return err
		}
		h.add(p, false)
		maps.Copy(t.passed, p.passed)
		t.isActive = t.isActive || p.isActive()
		for name, said := range p.failures() {
			if !t.failed[name] {
				t.failed[name], t.warnings = true, append(t.warnings, notice.Notice{Kind: notice.TestFailed, Name: name, Place: t.Path, Detail: said})
			}
		}
		culprits := slices.DeleteFunc(p.culprits(), func(name string) bool { return slices.Contains(t.skipped, name) })
		t.skipped = append(t.skipped, culprits...)
		switch {
		case p.ending == timedOut:
			t.isSlow = true
			t.warnings = append(t.warnings, notice.Notice{Kind: notice.TestsSlow, Place: t.Path, Names: p.running(), Time: h.limit(), Detail: h.whereabouts(p.scene)})
			return nil
		case p.ending == hung:
			t.warnings = append(t.warnings, notice.Notice{Kind: notice.TestsStopped, Place: t.Path, Names: culprits})
			done = append(done, p.finished()...)
		case p.ending == crashed && time.Until(deadline) < p.took: // the tests before it would have to run again
			return nil
		}
		if len(culprits) == 0 {
			return nil
		} else if time.Until(deadline) < leastPatience { // a hang may take the whole time to tell
			deadline = time.Now().Add(h.limit())
		}
	}
	return nil
}

// shake runs a package's tests as often as the user said, or else for its share of the time.
func (h *hunt) shake(ctx context.Context, t *target, share time.Duration) error {
	const (
		// A process takes some milliseconds to start and end, so quick tests are repeated within one, up to about this long.
		batchTime, mostInABatch = 500 * time.Millisecond, 512
		// A package in which a deadlock has been shown is left once it gives no other for this long.
		enough = 3 * time.Second
	)
	deadline, known, lastNews := time.Now().Add(share), h.proofs(t.Path, h.Rules), time.Now()
	for count := 1; ctx.Err() == nil && t.shaken != h.Shakes; {
		l := launch{count: count, skip: t.skipped, limit: h.limit(), seed: new(uint64(h.Seed)<<32 + uint64(t.shaken)<<12)}
		if h.Shakes != ByTime {
			l.count = min(count, h.Shakes-t.shaken)
		} else if l.limit = time.Until(deadline); l.limit <= 0 || known > 0 && time.Since(lastNews) > enough {
			return nil
		}
		p, err := h.run(ctx, t, l)
		if err != nil || len(p.started) == 0 {
			return err
		}
		if wentWrong := t.wentWrong(p); wentWrong && l.count > 1 {
			if repeats, err := h.repeats(ctx, t); err != nil {
				return err
			} else if !repeats {
				count = 1
				continue
			}
		} else if !wentWrong && p.took < batchTime && (t.repeats == nil || *t.repeats) {
			count = min(2*count, mostInABatch)
		}
		h.add(p, true)
		t.noteShaken(p)
		if p.ending == timedOut && h.Shakes != ByTime {
			t.warnings = append(t.warnings, notice.Notice{Kind: notice.SlowWhenShaken, Place: t.Path, Time: h.limit()})
			return nil
		}
		if p.ending == hung && len(p.culprits()) == 0 { // as in TestMain, which would hang again
			return nil
		}
		if now := h.proofs(t.Path, h.Rules); now > known {
			known, lastNews = now, time.Now()
		}
	}
	return nil
}

// wentWrong reports whether a run did worse than the plain one.
func (t *target) wentWrong(p *process) bool {
	for name := range p.failures() {
		if !t.failed[name] {
			return true
		}
	}
	return p.ending == hung
}

// repeats tells what shaking has done from what repeating has: some tests can run only once in a process.
func (h *hunt) repeats(ctx context.Context, t *target) (bool, error) {
	if t.repeats == nil {
		p, err := h.run(ctx, t, launch{count: 2, skip: t.skipped, limit: min(h.limit(), 2*leastPatience)}) // they are quick
		if err != nil {
			return false, err
		}
		t.repeats = new(!t.wentWrong(p) && p.ending != timedOut)
	}
	return *t.repeats, nil
}

func (t *target) noteShaken(p *process) {
	t.shaken += p.rounds()
	for name, said := range p.failures() {
		if !t.failed[name] && !t.noted[name] {
			t.noted[name], t.warnings = true, append(t.warnings, notice.Notice{Kind: notice.FailsWhenShaken, Name: name, Place: t.Path, Detail: said})
		}
	}
	if p.ending == hung {
		t.skipped = append(t.skipped, p.culprits()...)
	}
}

// whereabouts takes a scene that may be nil.
func (h *hunt) whereabouts(s *deadlock.Scene) string {
	if s == nil {
		return ""
	}
	r := deadlock.Report{Parts: deadlock.Whereabouts(s)}
	h.name(r)
	return deadlock.Describe(r.Parts)
}
