// Package ab benchmarks a working tree against its merge base, in shuffled
// rounds, with the base a second time as a control.
package ab

import (
	"bytes"
	"context"
	"fmt"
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
	Time      time.Duration // for measuring; building comes on top
	Compare   compare.Options
	Log       func(message string)
	Progress  func(what string, elapsed time.Duration)
}

// An Outcome is a comparison and the results behind it.
type Outcome struct {
	*compare.Result
	Old, New, Control []byte
}

// A TooShortError refuses a time that cannot be enough.
type TooShortError struct {
	Have, Need time.Duration
	Benchmarks int
}

func (e *TooShortError) Error() string {
	return fmt.Sprintf("%v is too short to judge %d benchmarks; it needs --time %v, or a narrower --bench", e.Have, e.Benchmarks, e.Need)
}

// The sides.
const (
	base = iota
	work
	control
	sides
)

type side struct {
	set compare.Set
	raw bytes.Buffer
}

// A benchmark is what one process measures.
type benchmark struct {
	pkg, name string
	binaries  [sides]*binary // nil on a side that lacks it
	rounds    int
	overhead  time.Duration // of one round, beyond the time asked for
	copies    int           // results a process, with -cpu
}

type experiment struct {
	Options
	flags      goFlags
	benchmarks []*benchmark
	byName     map[[2]string]*benchmark // by package and full name
	rows       int
	sides      [sides]side
}

// Run builds and measures. If ctx is cancelled while it measures, it judges what it has.
func Run(ctx context.Context, o Options) (*Outcome, error) {
	e := &experiment{Options: o, byName: map[[2]string]*benchmark{}}
	var err error
	if e.flags, err = splitFlags(o.TestFlags); err != nil {
		return nil, err
	}
	if _, err := regexp.Compile(o.Bench); err != nil {
		return nil, fmt.Errorf("--bench: %w", err)
	}
	repo, err := findBase(ctx, o.Dir, o.Base)
	if err != nil {
		return nil, err
	}
	scratch, err := os.MkdirTemp("", "probe-ab-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(scratch)
	if err := e.prepare(ctx, repo, scratch); err != nil {
		return nil, err
	}
	for i, name := range [sides]string{"the base", "the working tree", "the control"} {
		e.sides[i].set.Name = name
	}
	if err := e.measure(ctx); err != nil && ctx.Err() == nil {
		return nil, err
	}
	res := e.judge()
	if ctx.Err() != nil && res.Outcome != compare.Fail {
		res.Outcome, res.Reason = compare.Inconclusive, "interrupted before the end"
	}
	return &Outcome{res, e.sides[base].raw.Bytes(), e.sides[work].raw.Bytes(), e.sides[control].raw.Bytes()}, nil
}

func (e *experiment) prepare(ctx context.Context, repo repository, scratch string) error {
	e.Log(fmt.Sprintf("building the working tree and the merge base, %.12s", repo.base))
	tree := filepath.Join(scratch, "tree")
	if err := export(ctx, repo.root, repo.base, tree, scratch); err != nil {
		return fmt.Errorf("exporting the base: %w", err)
	}
	baseDir := filepath.Join(tree, filepath.FromSlash(repo.prefix))
	if err := os.MkdirAll(baseDir, 0o755); err != nil {
		return err
	}
	patterns := slices.Clone(e.Packages)
	for i, p := range patterns {
		// An absolute path would lead the base's build to the working tree.
		if rel, err := filepath.Rel(e.Dir, p); filepath.IsAbs(p) && err == nil {
			patterns[i] = "./" + filepath.ToSlash(rel)
		}
	}
	if len(patterns) == 0 {
		patterns = []string{"./..."}
	}
	// The binaries' paths have one length, since a process's arguments shift its stack.
	for _, s := range []struct {
		side      int
		dir, name string
	}{{work, e.Dir, "new"}, {base, baseDir, "old"}} {
		binaries, err := build(ctx, s.dir, filepath.Join(scratch, s.name), patterns, e.flags.build, s.side == base)
		for i := 0; err == nil && i < len(binaries); i++ {
			err = e.discover(ctx, s.side, &binaries[i])
		}
		if err != nil {
			return fmt.Errorf("in the %s code: %w", s.name, err)
		}
	}
	if len(e.benchmarks) == 0 {
		return fmt.Errorf("no benchmark in %s matches %q", strings.Join(patterns, " "), e.Bench)
	}
	return nil
}

// discover runs every benchmark once, since nothing else tells the names of sub-benchmarks.
func (e *experiment) discover(ctx context.Context, side int, bin *binary) error {
	_, idle, err := bin.run(ctx, "^$", "1x", e.flags.run)
	if err != nil {
		return err
	}
	out, took, err := bin.run(ctx, e.Bench, "1x", e.flags.run)
	if err != nil || !strings.Contains(out, "goos: ") {
		return err
	}
	set, err := compare.Read(bin.pkg, strings.NewReader(out))
	if err != nil {
		return err
	}
	var names []string
	for _, key := range set.Keys() {
		if len(names) == 0 || names[len(names)-1] != key.Name {
			names = append(names, key.Name)
		}
	}
	if side == work {
		e.rows += len(set.Keys())
	}
	for _, name := range names {
		bare := strings.TrimSuffix(name, compare.ProcsSuffix(name))
		i := slices.IndexFunc(e.benchmarks, func(b *benchmark) bool { return b.pkg == bin.pkg && b.name == bare })
		if i < 0 {
			i, e.benchmarks = len(e.benchmarks), append(e.benchmarks, &benchmark{pkg: bin.pkg, name: bare})
		}
		b := e.benchmarks[i]
		if e.byName[[2]string{bin.pkg, name}] == nil {
			b.copies++
		}
		e.byName[[2]string{bin.pkg, name}], b.binaries[side] = b, bin
		b.binaries[control] = b.binaries[base]
		b.overhead += time.Duration(2-side) * (idle + max(0, took-idle)/time.Duration(len(names)))
	}
	return nil
}

// pattern selects b alone. A name's "-8" is GOMAXPROCS, unless that is 1: then
// it is the benchmark's own, and all that differ only in it run together.
func (b *benchmark) pattern(suffixes []string) string {
	parts := strings.Split("Benchmark"+b.name, "/")
	for i := range parts {
		if parts[i] = "^" + regexp.QuoteMeta(parts[i]); i == len(parts)-1 {
			parts[i] += "(" + strings.Join(suffixes, "|") + ")?"
		}
		parts[i] += "$"
	}
	return strings.Join(parts, "/")
}
