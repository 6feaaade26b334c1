package try

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spinwright/spinwright/internal/gate/benchin"
	"github.com/spinwright/spinwright/internal/gate/child"
	"github.com/spinwright/spinwright/internal/gate/compare"
	"github.com/spinwright/spinwright/internal/gate/gobuild"
	"github.com/spinwright/spinwright/internal/gate/race"
	"github.com/spinwright/spinwright/internal/notice"
	"github.com/spinwright/spinwright/internal/stats"
	"github.com/spinwright/spinwright/internal/try/carry"
	"github.com/spinwright/spinwright/internal/try/carry/recorder"
	"github.com/spinwright/spinwright/internal/try/heat"
	"github.com/spinwright/spinwright/internal/try/service"
)

// build links the user's program, as a module has it.
func (s *session) build(ctx context.Context, m *gobuild.Module, step notice.Kind) (*gobuild.Pair, error) {
	program, err := m.Program(ctx, s.packages)
	if err != nil {
		return nil, fmt.Errorf("--run: %w", err)
	}
	s.Step(notice.Notice{Kind: step, Place: program.Path})
	pairs := gobuild.Match([]*gobuild.Package{program}, nil)
	notices, err := s.builder.Link(ctx, pairs)
	if s.warn(notices...); err == nil && program.Err != nil {
		err = fmt.Errorf("%s does not build: %w", program.Path, program.Err)
	}
	return pairs[0], err
}

var errEndless = errors.New("the command did not end within --time; it must start the program, put a load on it for a few seconds, and end")

// runLoad runs the command on the program that a pair has on its old side.
func (s *session) runLoad(ctx context.Context, p *gobuild.Pair, env ...string) (*child.Transcript, time.Duration, error) {
	s.Step(notice.Notice{Kind: notice.RunningLoad})
	ctx, cancel := context.WithTimeoutCause(ctx, s.Time, errEndless)
	defer cancel()
	output, took, err := s.Load.Start(ctx, s.builder.Dir, p.Sides[gobuild.Old].Binary(gobuild.Plain), env...)
	if s.spent += took; err != nil {
		err = fmt.Errorf("--run: %w", err)
	}
	return output, took, err
}

// firstRun returns the load as a benchmark. Unless the user brought profiles, it takes them in this run, and returns their ranking.
func (s *session) firstRun(ctx context.Context) (b *race.Benchmark, r ranking, err error) {
	plain, err := s.build(ctx, s.plain, notice.BuildingProgram)
	if err != nil {
		return nil, nil, err
	}
	s.binaries = race.Binaries{Builder: s.builder, Pairs: []*gobuild.Pair{plain}}
	var run recording
	if len(s.Profiles) > 0 {
		run.output, run.took, err = s.runLoad(ctx, plain)
	} else if run, err = s.record(ctx, plain, true); err != nil && ctx.Err() == nil && !errors.Is(err, errEndless) {
		// Only one can profile a process's CPU, and the program may want to.
		s.spent -= run.took
		if run, err = s.record(ctx, plain, false); err == nil {
			s.warn(notice.Notice{Kind: notice.NoCPUProfile})
		}
	}
	if err != nil {
		return nil, nil, err
	}
	sample, err := s.Load.Read(run.output, run.took, plain.Path)
	if err != nil {
		return nil, nil, fmt.Errorf("--run: %w", err)
	}
	b = &race.Benchmark{Record: compare.Record{Benchmark: benchin.Benchmark{Package: plain.Path, Name: service.Name}}}
	for _, result := range sample.Results {
		if !slices.Contains(b.Results, string(result.Name)) {
			b.Results = append(b.Results, string(result.Name))
		}
	}
	for side := range b.Seen {
		b.Seen[side] = race.Sighting{Fate: race.Ran, Results: b.Results, Wall: run.took}
	}
	if run.dir != "" {
		e, err := s.readRecording(run)
		if err != nil {
			return nil, nil, err
		}
		r = ranking{{Evidence: e, heat: e.Heat(false), benchmark: b}}
	}
	return b, r, nil
}

// A recording is one run of the load.
type recording struct {
	output *child.Transcript
	took   time.Duration
	dir    string // with the profiles, or ""
}

// record runs the load on a build that profiles itself.
func (s *session) record(ctx context.Context, plain *gobuild.Pair, withCPU bool) (run recording, err error) {
	run.dir = s.builder.Scratch()
	if err := os.Mkdir(run.dir, 0o700); err != nil {
		return run, err
	}
	const source = "package main\nimport spinwrightRecorder %q\nfunc init() { spinwrightRecorder.Start(%q, %t) }\n"
	path := filepath.Join(plain.Sides[gobuild.Old].Dir, "spinwright_recorder.go")
	m, err := s.plain.With(gobuild.Variant{Overlay: map[string][]byte{path: fmt.Appendf(nil, source, carry.Recorder, run.dir, withCPU)}})
	if err != nil {
		return run, err
	}
	defer m.Forget()
	recorded, err := s.build(ctx, m, notice.BuildingRecorder)
	if err == nil {
		run.output, run.took, err = s.runLoad(ctx, recorded)
	}
	return run, err
}

func (s *session) readRecording(run recording) (*heat.Evidence, error) {
	files, err := os.ReadDir(run.dir)
	if err != nil {
		return nil, err
	}
	files = slices.DeleteFunc(files, func(f os.DirEntry) bool { return !strings.HasSuffix(f.Name(), recorder.Suffix) })
	if len(files) == 0 {
		return nil, errors.New("--run: the program wrote no profile; it must run on this machine, as this user, and for a second or more")
	}
	e := heat.New(s.program)
	for _, f := range files {
		p, err := heat.ReadFile(filepath.Join(run.dir, f.Name()))
		if err != nil {
			return nil, err
		}
		e.Add(p, run.took)
	}
	return e, nil
}

// affordableRaces returns how many races of the load fit in the time that is left. If not even the first does, it says what would.
func (s *session) affordableRaces(load *race.Benchmark, isFirst bool) int {
	const spareRuns = 2 // for the control, and for a run that is slow
	took := load.Seen[gobuild.Old].Wall
	runs := func(rounds int) time.Duration { return took * time.Duration(gobuild.Sides*rounds+spareRuns) }
	races := int(s.left() / cmp.Or(runs(stats.MinValues), 1))
	if races <= 0 && isFirst {
		s.needed = race.RoundUp(s.spent + runs(2*stats.MinValues)) // the fewest would seldom decide
		s.warn(notice.Notice{Kind: notice.LoadTooSlow, Time: took, Base: s.needed})
	}
	return races
}
