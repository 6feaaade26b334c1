// Package try tells a module which of its locks to swap for ours, and changes none of its files.
//
//  1. Let the module import a copy of the library, and find its locks.
//  2. Profile its benchmarks, and rank the locks by the waiting for each (rank.go).
//  3. Race each hot lock alone, with each type that it could have (advise.go).
//  4. Race the winners together, afresh, and on every benchmark that they could slow down (confirm.go).
//
// Instead of the last three steps it can race a setting (setting.go), or look for deadlocks (deadlocks.go).
package try

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spinwright/spinwright/internal/gate/ab"
	"github.com/spinwright/spinwright/internal/gate/advice"
	"github.com/spinwright/spinwright/internal/gate/carry"
	"github.com/spinwright/spinwright/internal/gate/compare"
	"github.com/spinwright/spinwright/internal/gate/locks"
	"github.com/spinwright/spinwright/internal/tune/knobs"
)

// Options say what to try. Setting and Deadlocks exclude each other.
type Options struct {
	ab.Options
	Only      []string // names of locks
	Setting   string   // a value of SPINWRIGHT
	Patch     string   // the file that the caller will write the patch to, or ""
	Deadlocks bool
}

// A session is one run of the command.
type session struct {
	Options
	suite    *ab.Suite
	wiring   *carry.Wiring
	library  string   // the module path under which the swaps import us
	packages []string // the user's, or else all
	program  *locks.Program
	only     []*locks.Group

	spent  time.Duration // of Time
	result *advice.Result
	listed map[*locks.Lock]*advice.Lock
}

// Run does what the options ask. If ctx is cancelled once the locks are found, it returns what it knows.
func Run(ctx context.Context, o Options) (*advice.Result, error) {
	if o.Setting != "" {
		if err := knobs.Check(o.Setting); err != nil {
			return nil, fmt.Errorf("--setting: %w", err)
		}
	}
	s := &session{Options: o, listed: map[*locks.Lock]*advice.Lock{}}
	s.result = &advice.Result{Result: &compare.Result{Schema: 1, Rows: []*compare.Row{}}, Locks: []*advice.Lock{}}
	o.Compare.SpeedOnly = true // our locks are larger, which is no reason to keep a slow one
	o.Progress = func(what string, elapsed time.Duration) { s.Progress(what, s.spent+elapsed) }
	var err error
	if s.suite, err = ab.OpenSuite(ctx, o.Options); err != nil {
		return nil, err
	}
	defer s.suite.Close()
	if err := s.load(ctx); err != nil {
		return nil, err
	}
	switch {
	case o.Setting != "":
		err = s.raceSetting(ctx)
	case o.Deadlocks:
		err = s.findDeadlocks(ctx)
	default:
		err = s.advise(ctx)
	}
	if err != nil && ctx.Err() != nil {
		s.result.Outcome, s.result.Reason, err = compare.Inconclusive, "interrupted before the end", nil
	}
	s.result.Warnings = s.suite.Warnings()
	return s.result, err
}

func (s *session) left() time.Duration { return s.Time - s.spent }

func portion(share float64, of time.Duration) time.Duration {
	return time.Duration(share * float64(of))
}

func (s *session) load(ctx context.Context) error {
	env, err := s.suite.GoEnv(ctx, carry.Settings...)
	if err != nil {
		return err
	}
	target := carry.Target{Env: env, Mod: s.suite.Flag("mod"), Modfile: s.suite.Flag("modfile"), Wrapped: s.suite.Wrapped()}
	if s.wiring, err = carry.Install(target, s.suite.Scratch()); err != nil {
		return err
	}
	common := ab.Variant{Overlay: s.wiring.Overlay, Flags: s.wiring.Flags, Env: s.wiring.Env}
	if s.Deadlocks {
		tags := strings.Fields(strings.ReplaceAll(s.suite.Flag("tags"), ",", " "))
		common.Flags = append(common.Flags, "-tags="+strings.Join(append(tags, "lockdebug"), ","))
	}
	s.packages = s.Packages
	if len(s.packages) == 0 && env["GOMOD"] == os.DevNull {
		s.packages = []string{"work"} // at the top of a workspace, ./... is in no module
	} else if len(s.packages) == 0 {
		s.packages = []string{"./..."}
	}
	if err := s.suite.Prepare(ctx, common, s.packages); err != nil {
		return err
	}
	// A program that has the library already gets no second one, whose deadlock detector would not see the first's locks.
	s.library = carry.Carried
	if s.suite.Provides(ctx, carry.Published+"/tas", carry.Published+"/lwlock", carry.Published+"/internal/wait/lockdebug") {
		s.library = carry.Published
	}
	s.Log("finding the locks")
	config := locks.Config{Dir: s.suite.Dir(), Except: carry.Carried, Relative: s.relative}
	config.Env, config.Flags = s.suite.Invocation(ctx)
	if s.program, err = locks.Load(ctx, config); err != nil {
		return err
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
func (s *session) concludeNoLocks(ctx context.Context, reason string) error {
	failures, err := s.suite.Compile(ctx, new(ab.Variant), s.packages)
	if err != nil {
		return err
	}
	if len(failures) > 0 {
		first := slices.Min(slices.Collect(maps.Keys(failures)))
		return fmt.Errorf("%s does not compile: %s", first, failures[first])
	}
	s.conclude(compare.Inconclusive, reason)
	return nil
}

// relative gives a path as the go command's messages do.
func (s *session) relative(path string) string {
	if rel, err := filepath.Rel(s.suite.Dir(), path); err == nil && filepath.IsAbs(path) && len(rel) < len(path) {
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
			if listed := s.listed[l]; g.Fixed != "" {
				listed.Fixed, listed.Advice, listed.Reason = true, advice.Keep, "its type cannot change: "+g.Fixed
			}
		}
	}
}

// set advises on a group's locks, unless they are fixed.
func (s *session) set(g *locks.Group, what, reason string) {
	for _, l := range g.Locks {
		if g.Fixed == "" {
			s.listed[l].Advice, s.listed[l].Reason = what, reason
		}
	}
}

func (s *session) conclude(outcome, reason string) {
	s.result.Outcome, s.result.Reason = outcome, reason
}

// typesFor lists what could take a lock's place, the plainest first.
func typesFor(library string, kind locks.Kind) []locks.Type {
	if kind == locks.Mutex {
		return []locks.Type{{Path: library + "/tas", Name: "Mutex"}}
	}
	return []locks.Type{{Path: library + "/lwlock", Name: "RWMutex"}, {Path: library + "/lwlock", Name: "Sharded"}}
}

// nameOf names a group by its first lock.
func nameOf(g *locks.Group) string {
	if len(g.Locks) == 0 {
		return "a sync." + string(g.Kind)
	}
	if more := len(g.Locks) - 1; more > 0 {
		return fmt.Sprintf("%s (and %d that change with it)", g.Locks[0].Name, more)
	}
	return g.Locks[0].Name
}

// variant returns the tree with some swaps.
func (s *session) variant(swaps locks.Swaps) *ab.Variant {
	var names []string
	for g, t := range swaps {
		names = append(names, nameOf(g)+" as "+t.String())
	}
	slices.Sort(names)
	return &ab.Variant{Name: strings.Join(names, ", "), Overlay: s.program.Overlay(swaps)}
}

// benchmarks builds the module as it is, and lists the benchmarks that work and are not ignored.
func (s *session) benchmarks(ctx context.Context) ([]*ab.Benchmark, error) {
	const share = 0.2
	s.Log("building the benchmarks")
	found, took, err := s.suite.Benchmarks(ctx, portion(share, s.Time))
	s.spent += took
	return slices.DeleteFunc(found, func(b *ab.Benchmark) bool { return s.Compare.Ignores(b.Name) }), err
}

func (s *session) concludeNoBenchmark() {
	s.result.NeedsExample = true
	where := cmp.Or(strings.Join(s.Packages, " "), "the module")
	if s.Bench == "." {
		s.conclude(compare.Inconclusive, "there is no benchmark that runs in "+where)
	} else {
		s.conclude(compare.Inconclusive, fmt.Sprintf("no benchmark that runs in %s matches %q", where, s.Bench))
	}
}

// commandFor returns this command again with some more flags, and longer to run.
func (s *session) commandFor(more ...string) string {
	const longer = 3 // times
	words := slices.Concat([]string{"probe", "try"}, s.Packages, more, []string{"--time", (longer * s.Time).String()}, s.GateFlags)
	if s.Bench != "." {
		words = append(words, "--bench", s.Bench)
	}
	if len(s.TestFlags) > 0 {
		words = slices.Concat(words, []string{"--"}, s.TestFlags)
	}
	return ab.CommandLine(words)
}
