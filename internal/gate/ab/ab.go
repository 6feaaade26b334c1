// Package ab races the benchmarks of two builds. [Run] takes a working tree and its merge base,
// and a [Suite] takes a tree and a variant of it, from the second step on.
//
//  1. Export the base, and cut each path that would lead its build back to the working tree.
//  2. Link each side's tests several times, with the functions aligned and in a random order.
//  3. Run every benchmark once, to learn its name and whether it works.
//  4. Take samples in pairs, a few of every benchmark and then more of those that are open.
//  5. Judge, with the layout as the unit of replication, and profile what has regressed.
package ab

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/spinwright/spinwright/internal/gate/compare"
)

// Options say what to compare.
type Options struct {
	Dir       string // the user's current folder
	Base      string
	Packages  []string
	Bench     string
	TestFlags []string
	Time      time.Duration // for running benchmarks; building and explaining come on top
	Explain   bool
	Compare   compare.Options
	GateFlags []string // that made Compare, for a command that repeats the run
	Log       func(message string)
	Progress  func(what string, elapsed time.Duration)
}

// An Outcome is a comparison and the results behind it.
type Outcome struct {
	*compare.Result
	Old, New, Control []byte
}

// The sides. The control runs the base's code.
const (
	base = iota
	work
	control

	trees = control
	sides = control + 1
)

type experiment struct {
	Options
	flags     goFlags
	goal      Goal
	repo      *repository
	scratch   string
	roots     [trees]string
	sideNames [trees]string
	seed      int             // of the first layout
	edited    map[string]bool // the base's go.mod and go.work files that have been seen to

	packages    []*testPackage
	benchmarks  []*benchmark
	modulePaths map[string]bool

	warnings []string
	failures map[string]bool // that have been warned of
	skipped  []string        // on both sides

	start    time.Time
	sample   time.Duration // how long each is timed for
	linkTime time.Duration // of one layout of one package, on both sides
	results  [sides][]byte
}

// Run builds and measures. If ctx is cancelled while it measures, it judges what it has.
func Run(ctx context.Context, o Options) (*Outcome, error) {
	e, err := newExperiment(ctx, o)
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(e.scratch)
	if e.repo, err = findRepository(ctx, e.flags.dir, e.Base); err != nil {
		return nil, err
	}
	// The underscore hides it from "./...", should the temporary folder be in the repository.
	e.roots = [trees]string{filepath.Join(e.scratch, "_base", "tree"), e.repo.root}

	e.Log(fmt.Sprintf("building the working tree and the merge base, %.12s", e.repo.base))
	for _, step := range []func(context.Context) error{e.makeBase, e.findPackages, e.build, e.discover} {
		if err := step(ctx); err != nil {
			return nil, err
		}
	}
	if err := e.measure(ctx); err != nil && ctx.Err() == nil {
		return nil, err
	}
	res := e.conclude()
	if ctx.Err() != nil && res.Outcome != compare.Fail {
		res.Outcome, res.Reason = compare.Inconclusive, "interrupted before the end"
	}
	if e.Explain {
		e.explain(ctx, res)
	}
	res.Warnings = e.warnings
	return &Outcome{res, e.results[base], e.results[work], e.results[control]}, nil
}

// newExperiment reads the options, and makes a scratch folder, which the caller removes.
func newExperiment(ctx context.Context, o Options) (*experiment, error) {
	e := &experiment{Options: o, seed: 1 + rand.IntN(1<<30), edited: map[string]bool{}, modulePaths: map[string]bool{}, failures: map[string]bool{}}
	e.sideNames = [trees]string{"the base", "the working tree"}
	if err := e.readOptions(ctx); err != nil {
		return nil, err
	}
	scratch, err := os.MkdirTemp("", "probe-")
	e.scratch = realPath(scratch)
	return e, err
}

func (e *experiment) readOptions(ctx context.Context) (err error) {
	inherited, err := output(command(ctx, os.TempDir(), []string{"GOTOOLCHAIN=local"}, "go", "env", "GOFLAGS"))
	if err != nil {
		return fmt.Errorf("the go command is needed: %w", err)
	}
	if e.flags, err = readFlags(realPath(e.Dir), inherited, e.TestFlags); err != nil {
		return err
	}
	if e.flags.bench != "" {
		e.Bench = e.flags.bench
	}
	if _, err := regexp.Compile(e.Bench); err != nil {
		return fmt.Errorf("--bench: %w", err)
	}
	if len(e.Packages) == 0 {
		e.Packages = []string{"./..."}
	}
	return nil
}

func (e *experiment) warn(message string) {
	if message = strings.TrimSpace(message); !slices.Contains(e.warnings, message) {
		e.warnings = append(e.warnings, message)
	}
}

// left returns how much of the time remains.
func (e *experiment) left() time.Duration { return e.Time - time.Since(e.start) }
