// Package try tells a module which of its locks to swap for ours, and changes none of its files.
//
//  1. Let the module import a copy of the library, and find its locks.
//  2. Profile its benchmarks (rank.go) or its program under the user's load (load.go), or read the user's profiles (profiles.go).
//  3. Rank the locks, and name the other hot spots (spots.go).
//  4. Race each hot lock alone, with each type that it could have (trials.go).
//  5. Check that the winners build and pass the tests (check.go). Then race them together, afresh, and on every
//     benchmark that they could slow down (confirm.go).
//
// advise.go calls those in order. Instead of steps 2 to 5 it can race a setting (setting.go), time holds (holds.go) or look for deadlocks (deadlocks.go).
package try

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/google/pprof/profile"

	"github.com/spinwright/spinwright/internal/gate/compare"
	"github.com/spinwright/spinwright/internal/gate/gobuild"
	"github.com/spinwright/spinwright/internal/gate/race"
	"github.com/spinwright/spinwright/internal/notice"
	"github.com/spinwright/spinwright/internal/try/advice"
	"github.com/spinwright/spinwright/internal/try/carry"
	"github.com/spinwright/spinwright/internal/try/hunt"
	"github.com/spinwright/spinwright/internal/try/locks"
	"github.com/spinwright/spinwright/internal/try/service"
	"github.com/spinwright/spinwright/internal/tune/knobs"
)

// Options say what to try. Setting, Holds and Deadlocks exclude each other.
type Options struct {
	Library   fs.FS  // its source
	Dir       string // the user's current folder
	Packages  []string
	Bench     string
	TestFlags []string
	Time      time.Duration // for measuring; building comes on top
	Compare   compare.Options
	GateFlags []string      // that made Compare, for a command that repeats the run
	Only      []string      // names of locks
	Setting   string        // a value of SPINWRIGHT
	Patch     string        // the file that the caller will write the patch to, or ""
	Profiles  []string      // files
	Load      *service.Load // that takes the place of the benchmarks, or nil
	Holds     string        // the file that the caller will write their profile to, or ""
	Deadlocks *hunt.Rules   // or nil
	Step      func(notice.Notice)
	Progress  func(what string, elapsed time.Duration)
}

// A session is one run of the command.
type session struct {
	Options
	builder  *gobuild.Builder
	plain    *gobuild.Module // which can import the library, and has no swap
	binaries race.Binaries   // of that, on the old side
	wiring   *carry.Wiring
	library  string   // the module path under which the swaps import us
	packages []string // the user's, or else all
	program  *locks.Program
	only     []*locks.Group
	profiles []*profile.Profile // of Options.Profiles

	spent  time.Duration // of Time
	needed time.Duration // in its place, if that cannot hold a race of the load
	result *advice.Result
	listed map[*locks.Lock]*advice.Lock
}

// Run does what the options ask. If ctx is cancelled once the locks are found, it returns what it knows.
func Run(ctx context.Context, o Options) (_ *advice.Result, err error) {
	if o.Setting != "" {
		if err := knobs.Check(o.Setting); err != nil {
			return nil, fmt.Errorf("--setting: %w", err)
		}
	}
	o.Compare.SpeedOnly = true // our locks are larger, which is no reason to keep a slow one
	s := &session{Options: o, listed: map[*locks.Lock]*advice.Lock{}, result: &advice.Result{Packages: o.Packages, Bench: o.Bench}}
	if err := s.readProfiles(); err != nil {
		return nil, err
	}
	if s.builder, err = gobuild.Open(ctx, o.Dir, o.Bench, o.TestFlags); err != nil {
		return nil, err
	}
	defer s.builder.Close()
	if err := s.load(ctx); err != nil {
		return nil, err
	}
	switch {
	case o.Setting != "":
		err = s.raceSetting(ctx)
	case o.Holds != "":
		err = s.timeHolds(ctx)
	case o.Deadlocks != nil:
		err = s.findDeadlocks(ctx)
	default:
		err = s.advise(ctx)
	}
	if err != nil && ctx.Err() != nil {
		s.conclude(compare.Inconclusive, advice.Interrupted)
		return s.result, nil
	}
	return s.result, err
}

func (s *session) left() time.Duration { return s.Time - s.spent }

func (s *session) progress(what string, elapsed time.Duration) { s.Progress(what, s.spent+elapsed) }

func (s *session) warn(n ...notice.Notice) { s.result.Warnings = append(s.result.Warnings, n...) }

func (s *session) conclude(outcome compare.Outcome, ending advice.Ending) {
	s.result.Outcome, s.result.Ending = outcome, ending
}

func portion(share float64, of time.Duration) time.Duration {
	return time.Duration(share * float64(of))
}

func (s *session) load(ctx context.Context) error {
	if s.builder.Value("overlay") != "" {
		return errors.New("-overlay does not go with this command, which makes an overlay of its own")
	}
	if s.builder.DropCoverage() {
		s.warn(notice.Notice{Kind: notice.NoCoverage})
	}
	env, err := s.builder.Env(ctx, carry.Settings...)
	if err != nil {
		return err
	}
	target := carry.Target{Env: env, Mod: s.builder.Value("mod"), Modfile: s.builder.Value("modfile"), Wrapped: s.builder.Wrapped()}
	if s.wiring, err = carry.Install(s.Library, target, s.builder.Scratch()); err != nil {
		return err
	}
	common := gobuild.Variant{Overlay: s.wiring.Overlay, Flags: s.wiring.Flags, Env: s.wiring.Env}
	tag, tool := "", "lockdebug"
	if s.Deadlocks != nil {
		tag, tool = "lockdebug", "deadlock"
	} else if s.Holds != "" {
		tag, tool = "lockprofile", "holdtime"
	}
	if tag != "" {
		tags := strings.Fields(strings.ReplaceAll(s.builder.Value("tags"), ",", " "))
		common.Flags = append(common.Flags, "-tags="+strings.Join(append(tags, tag), ","))
	}
	s.packages = s.Packages
	if len(s.packages) == 0 && env["GOMOD"] == os.DevNull {
		s.packages = []string{"work"} // at the top of a workspace, ./... is in no module
	} else if len(s.packages) == 0 {
		s.packages = []string{"./..."}
	}
	if s.plain, err = s.builder.Module(ctx, common); err != nil {
		return err
	}
	// A program that has the library already gets no second one, whose deadlock detector would not see the first's locks.
	s.library = carry.Carried
	if s.plain.Provides(ctx, carry.Published+"/tas", carry.Published+"/lwlock", carry.Published+"/internal/wait/"+tool) {
		s.library = carry.Published
	}
	s.Step(notice.Notice{Kind: notice.FindingLocks})
	config := locks.Config{Dir: s.builder.Dir, Except: carry.Carried, Relative: s.relative}
	config.Env, config.Flags = s.plain.Invocation(ctx)
	if s.program, err = locks.Load(ctx, config); err != nil {
		return err
	}
	if toolchain, _, _ := strings.Cut(env["GOVERSION"], " "); s.program.Misread != "" && locks.IsNewer(toolchain) {
		s.warn(notice.Notice{Kind: notice.NewerToolchain, Name: toolchain, Detail: s.program.Misread})
	}
	return s.readOnly()
}

func (s *session) readOnly() error {
	for _, name := range s.Only {
		l, err := s.program.Named(name)
		if err != nil {
			return fmt.Errorf("--only: %w", err)
		}
		if !slices.Contains(s.only, l.Group) {
			s.only = append(s.only, l.Group)
		}
	}
	return nil
}

// concludeNoLocks first makes sure that the module compiles, since a syntax error hides the locks after it.
func (s *session) concludeNoLocks(ctx context.Context, ending advice.Ending) error {
	failures, err := s.plain.Compile(ctx, s.packages)
	if err != nil {
		return err
	}
	if len(failures) > 0 {
		first := slices.Min(slices.Collect(maps.Keys(failures)))
		return fmt.Errorf("%s does not compile: %s", first, failures[first])
	}
	s.conclude(compare.Inconclusive, ending)
	return nil
}

// relative gives a path as the go command's messages do.
func (s *session) relative(path string) string {
	if rel, err := filepath.Rel(s.builder.Dir, path); err == nil && filepath.IsAbs(path) && len(rel) < len(path) {
		return filepath.ToSlash(rel)
	}
	return path
}

// listLocks puts every lock in the result, with no advice yet.
func (s *session) listLocks() {
	for _, l := range s.program.Locks {
		s.listed[l] = &advice.Lock{
			Name: l.Name, Position: fmt.Sprintf("%s:%d:%d", s.relative(l.Position.Filename), l.Position.Line, l.Position.Column),
			Type: "sync." + string(l.Group.Kind), Exported: l.Group.Exported, Advice: advice.Unknown,
		}
		s.result.Locks = append(s.result.Locks, s.listed[l])
	}
	s.noteFixed()
}

func (s *session) noteFixed() {
	for _, g := range s.program.Groups {
		for _, l := range g.Locks {
			if listed := s.listed[l]; g.Fixed != nil {
				listed.Advice, listed.Why, listed.Obstacle = advice.Keep, advice.Fixed, g.Fixed
			}
		}
	}
}

// set advises on a group's locks, unless they are fixed.
func (s *session) set(g *locks.Group, what string, why advice.Why, grounds ...advice.Trial) {
	for _, l := range g.Locks {
		if listed := s.listed[l]; g.Fixed == nil {
			listed.Advice, listed.Why, listed.Grounds = what, why, grounds
		}
	}
}

// typesFor lists what could take a lock's place, the plainest first.
func typesFor(library string, kind locks.Kind) []locks.Type {
	if kind == locks.Mutex {
		return []locks.Type{{Path: library + "/tas", Name: "Mutex"}}
	}
	return []locks.Type{{Path: library + "/lwlock", Name: "RWMutex"}, {Path: library + "/lwlock", Name: "Sharded"}}
}

// commandFor returns this command again with some more flags, and longer to run.
func (s *session) commandFor(more ...string) []string {
	const longer = 3 // times
	words := slices.Concat([]string{"probe", "try"}, s.Packages, more, []string{"--time", cmp.Or(s.needed, longer*s.Time).String()}, s.GateFlags)
	for _, name := range s.Profiles {
		words = append(words, "--pprof", name)
	}
	if s.Load != nil {
		words = append(words, s.Load.Arguments()...)
	}
	if s.Bench != "." {
		words = append(words, "--bench", s.Bench)
	}
	if len(s.TestFlags) > 0 {
		words = slices.Concat(words, []string{"--"}, s.TestFlags)
	}
	return words
}
