package try

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spinwright/spinwright/internal/gate/compare"
	"github.com/spinwright/spinwright/internal/gate/gobuild"
	"github.com/spinwright/spinwright/internal/gate/race"
	"github.com/spinwright/spinwright/internal/holdprofile"
	"github.com/spinwright/spinwright/internal/notice"
	"github.com/spinwright/spinwright/internal/try/advice"
	"github.com/spinwright/spinwright/internal/try/locks"
	"github.com/spinwright/spinwright/internal/wait/holdtime"
)

// timeHolds runs the load, or else the benchmarks, or else the tests, with every lock swapped and under the lockprofile tag.
func (s *session) timeHolds(ctx context.Context) error {
	s.listLocks()
	swaps, err := s.swapAll(ctx)
	if err != nil {
		return err
	}
	if len(swaps) == 0 && !s.usesLibrary() {
		return s.concludeNoLocks(ctx, advice.NoneSwappable)
	}
	dir := s.builder.Scratch()
	if err := os.Mkdir(dir, 0o700); err != nil {
		return err
	}
	copies := holdtime.CopiesVariable + "=" + dir
	if s.plain, err = s.plain.With(gobuild.Variant{Overlay: s.program.Overlay(swaps), Env: []string{copies}}); err != nil {
		return err
	}
	if err := s.exercise(ctx, copies); err != nil {
		return err
	}
	records, err := readHolds(dir)
	if err != nil {
		return err
	}
	if s.result.HoldsFile, s.result.Holds = s.Holds, s.summariseHolds(records); len(records) == 0 {
		s.warn(notice.Notice{Kind: notice.NotWritten, Name: s.Holds})
		s.conclude(compare.Inconclusive, advice.HoldsTimed)
		return nil
	}
	var profile bytes.Buffer
	err = holdprofile.Build(records, 0).Compact().Write(&profile)
	s.result.HoldsProfile = profile.Bytes()
	s.conclude(compare.Pass, advice.HoldsTimed)
	return err
}

func (s *session) exercise(ctx context.Context, env string) (err error) {
	if s.Load != nil {
		s.result.Source = advice.Load
		program, err := s.build(ctx, s.plain, notice.BuildingProgram)
		if err == nil {
			_, _, err = s.runLoad(ctx, program, env)
		}
		return err
	}
	var benchmarks []*race.Benchmark
	if !s.builder.ChoosesTests() {
		if benchmarks, err = s.benchmarks(ctx); err != nil {
			return err
		}
	}
	s.Step(notice.Notice{Kind: notice.RecordingHolds, Count: s.result.Watched})
	if len(benchmarks) > 0 {
		s.exerciseBenchmarks(ctx, benchmarks)
		return ctx.Err()
	}
	began := time.Now()
	events := newTally(func(test string) { s.Progress(test, time.Since(began)) })
	err = s.plain.Test(ctx, s.packages, s.Time, events)
	s.warn(events.failures()...)
	if s.result.Passed, s.result.Failed = events.passed, len(events.failed); events.passed > 0 {
		return ctx.Err()
	}
	return cmp.Or(ctx.Err(), events.buildError(), err)
}

// exerciseBenchmarks gives each the same time, so that none outweighs the others by running longer.
func (s *session) exerciseBenchmarks(ctx context.Context, benchmarks []*race.Benchmark) {
	const runsEach = 3 // of its length, with those that find the count
	length := min(max(s.left()/time.Duration(runsEach*len(benchmarks)), firstLook), time.Second)
	for _, b := range spread(benchmarks) {
		if s.left() <= 0 || ctx.Err() != nil {
			s.warn(notice.Notice{Kind: notice.FewProfiled, Count: s.result.Profiled, Of: len(benchmarks)})
			return
		}
		s.Progress(b.Name, s.spent)
		began := time.Now()
		limited, stop := context.WithTimeout(ctx, s.left())
		_, err := s.binaries.Take(limited, race.Request{Benchmark: b, Layout: gobuild.Plain, Benchtime: cmp.Or(s.builder.Benchtime, length.String())})
		stop()
		if s.spent += time.Since(began); err != nil {
			s.warn(notice.Notice{Kind: notice.NotProfiled, Name: b.Name, Place: b.Package, Detail: err.Error()})
		} else {
			s.result.Profiled++
		}
	}
}

// readHolds reads the files of package holdtime. A process that was killed may have left its last line unfinished.
func readHolds(dir string) (records []holdtime.Named, _ error) {
	files, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	for _, f := range files {
		text, err := os.ReadFile(filepath.Join(dir, f.Name()))
		if err != nil {
			return nil, err
		}
		for line := range bytes.Lines(text) {
			var r holdtime.Named
			if json.Unmarshal(line, &r) == nil && r.Holds > 0 && len(r.Stack) > 0 {
				records = append(records, r)
			}
		}
	}
	return records, nil
}

// summariseHolds adds up the records by the line that took the lock.
func (s *session) summariseHolds(records []holdtime.Named) []advice.Held {
	sums := map[advice.Held]advice.Held{}
	for _, r := range records {
		var callers []locks.Frame
		for _, f := range r.Stack {
			callers = append(callers, locks.Frame{Function: f.Function, File: f.File, Line: f.Line})
		}
		at := s.program.Releaser(callers)
		var names []string
		for _, l := range s.program.Behind(map[bool]string{true: "RUnlock", false: "Unlock"}[r.Mode == "shared"], callers) {
			names = append(names, l.Name)
			at, _ = s.program.Taken(l, at)
		}
		key := advice.Held{Lock: strings.Join(names, " or "), Mode: r.Mode, Function: at.Function, Position: s.program.Where(at)}
		sum := cmp.Or(sums[key], key)
		sum.Holds, sum.Nanoseconds = sum.Holds+r.Holds, sum.Nanoseconds+r.Nanoseconds
		sums[key] = sum
	}
	return slices.SortedFunc(maps.Values(sums), func(a, b advice.Held) int { return cmp.Compare(b.Nanoseconds, a.Nanoseconds) })
}
