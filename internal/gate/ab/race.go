package ab

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/google/pprof/profile"

	"github.com/spinwright/spinwright/internal/gate/compare"
)

// A Benchmark is one of a Suite's that works.
type Benchmark struct {
	Package, Name string // without "Benchmark" or GOMAXPROCS
	plain         *benchmark
}

// Function is the name of the function that it is, or is below.
func (b *Benchmark) Function() string { return b.Package + "." + topLevel(b.Name) }

// Has reports whether a row is one of its own.
func (b *Benchmark) Has(r *compare.Row) bool {
	return r.Package == b.Package && slices.Contains(b.plain.rowNames(), r.Name)
}

// Need is about the least time in which a race can judge it.
func (b *Benchmark) Need() time.Duration {
	const spareRounds = 4 // for finding the count of iterations, and for the control
	seen := b.plain.seen[base]
	return time.Duration(trees*(stages[0].rounds+spareRounds)) * (2*seen.wall + 2*minSample*time.Duration(len(seen.results)))
}

// Benchmarks builds the plain tree, and then runs each benchmark once, for at most so long. It returns
// those that work, and how long they ran.
func (s *Suite) Benchmarks(ctx context.Context, limit time.Duration) (found []*Benchmark, took time.Duration, err error) {
	e := s.e
	if err := s.buildPlain(ctx); err != nil {
		return nil, 0, err
	}
	e.sideNames[base], e.start = "the plain build", time.Now()
	e.Time = 2 * limit // patience wears out by the middle of it
	ctx, cancel := context.WithTimeoutCause(ctx, limit, errOutOfTime)
	defer cancel()
	for i, p := range e.packages {
		// Each package has its share of what is left, so that the first does not keep the rest from being seen.
		share, cancel := context.WithTimeoutCause(ctx, (limit-time.Since(e.start))/time.Duration(min(2, len(e.packages)-i)), errOutOfTime)
		c, err := e.takeCensus(share, p, base, nil)
		cancel()
		if errors.Is(err, errOutOfTime) {
			e.warn(fmt.Sprintf("there was no time to run every benchmark of %s even once; give more --time, or a narrower --bench", p.path))
		} else if err != nil {
			return nil, 0, err
		}
		found = append(found, s.working(p, c)...)
	}
	if len(found) == 0 && len(e.failures) > 0 {
		return nil, 0, errors.New("no benchmark works; " + e.warnings[len(e.warnings)-1])
	}
	return found, time.Since(e.start), nil
}

func (s *Suite) buildPlain(ctx context.Context) error {
	e := s.e
	all, err := s.plain.list(ctx, nil, e.Packages)
	if err != nil {
		return err
	}
	var jobs []func()
	dir := s.Scratch()
	for i, l := range all {
		if l.Error != nil && len(l.tests()) == 0 && len(l.GoFiles) == 0 {
			return l.Error
		}
		b := &build{module: s.plain, dir: l.Dir, sources: readSources(l.tests()), prefix: filepath.Join(dir, fmt.Sprint(i))}
		if e.mayMatch(b.sources) {
			p := &testPackage{path: l.ImportPath, sides: [trees]*build{base: b}, layouts: 1}
			e.packages, jobs = append(e.packages, p), append(jobs, func() { b.err = e.link(ctx, p, b, 0) })
		}
	}
	inParallel(jobs)
	var failure error
	e.packages = slices.DeleteFunc(e.packages, func(p *testPackage) bool {
		if err := p.sides[base].err; err != nil {
			failure = fmt.Errorf("%s does not build: %w", p.path, err)
			e.warn(failure.Error())
		}
		return p.sides[base].err != nil
	})
	if len(e.packages) > 0 {
		failure = nil
	}
	return cmp.Or(ctx.Err(), failure)
}

func (s *Suite) working(p *testPackage, c census) (found []*Benchmark) {
	for _, name := range s.e.leaves(p, [trees]census{base: c}) {
		seen := c.find(name)
		b := &benchmark{pkg: p, name: name, seen: [trees]*sighting{seen, seen}}
		switch seen.fate {
		case ran:
			found = append(found, &Benchmark{p.path, b.label(), b})
		case failed:
			s.e.blame(b, base, seen.why)
		case hung:
			s.e.warn(fmt.Sprintf("%s of %s is left out, since one iteration did not end in %v", b.label(), p.path, roundTime(seen.wall)))
		}
	}
	return found
}

// A Profiled is one run of a benchmark, with its profiles.
type Profiled struct {
	Block, Mutex, CPU *profile.Profile
	Wall              time.Duration
	Iterations        int // zero if it gave no result under its usual name
}

// Profile runs a benchmark of the plain build for about so long, or for so many iterations if that is not zero.
func (s *Suite) Profile(ctx context.Context, b *Benchmark, length time.Duration, iterations int, flags ...string) (Profiled, error) {
	benchtime := length.String()
	if iterations > 0 {
		benchtime = fmt.Sprintf("%dx", iterations)
	}
	const blockRate = "10000" // ns; shorter waits are sampled, so that recording does not change them
	var p Profiled
	kinds, prefix := map[string]**profile.Profile{"block": &p.Block, "mutex": &p.Mutex, "cpu": &p.CPU}, s.Scratch()
	for kind := range kinds {
		flags = append(flags, "-test."+kind+"profile="+prefix+kind)
	}
	flags = append(flags, "-test.blockprofilerate="+blockRate, "-test.mutexprofilefraction=1", "-test.benchtime="+cmp.Or(s.e.flags.benchtime, benchtime))
	// Package testing sets it up again for each count that it tries, of which there are about six.
	seen := b.plain.seen[base]
	limit := max(time.Second+10*(seen.wall+length*time.Duration(len(seen.results))), s.e.patience())
	began := time.Now()
	taken, err := s.e.takeSample(ctx, b.plain, base, 0, limit, flags...)
	if err != nil && !errors.Is(err, errNoResult) {
		return Profiled{}, err
	}
	p.Wall, p.Iterations = time.Since(began), cmp.Or(taken, new(sample)).iterations
	for kind, into := range kinds {
		if *into, err = readProfile(prefix + kind); err != nil {
			return Profiled{}, err
		}
	}
	return p, nil
}

// A variantBuild is the binaries of a Variant, which serve each race that it is in.
type variantBuild struct {
	module   *module
	dir      string
	packages map[string]*build
}

// Forget removes a variant's binaries, which for a large program are many gigabytes.
func (s *Suite) Forget(v *Variant) {
	if built := s.builds[v]; built != nil {
		os.RemoveAll(built.dir)
		delete(s.builds, v)
	}
}

// The errors of Race that are about the variant and the time, and not about the tree.
var (
	ErrBuild    = errors.New("it does not build")
	ErrTooShort = errors.New("--time is too short")
)

// Race measures a variant against the plain build, for at most so long. It returns how long that took; building comes on top.
func (s *Suite) Race(ctx context.Context, v *Variant, benchmarks []*Benchmark, goal Goal, limit time.Duration) (*compare.Result, time.Duration, error) {
	e := &experiment{Options: s.e.Options, flags: s.e.flags, goal: goal, scratch: s.e.scratch, seed: s.e.seed, failures: s.e.failures}
	e.Time, e.sideNames = limit, [trees]string{s.e.sideNames[base], "the build with " + v.Name}
	for _, b := range benchmarks {
		p := e.packageNamed(b.Package)
		changed, err := s.buildOf(ctx, v, b.plain.pkg)
		if err != nil {
			return nil, 0, err
		}
		p.sides = [trees]*build{b.plain.pkg.sides[base], changed}
		e.benchmarks = append(e.benchmarks, &benchmark{pkg: p, name: b.plain.name, seen: b.plain.seen})
	}
	if err := e.linkFirst(ctx); err != nil {
		return nil, 0, err
	}
	for _, p := range e.packages {
		if err := p.sides[work].err; err != nil {
			return nil, 0, fmt.Errorf("%w: %w", ErrBuild, err)
		}
	}
	e.start = time.Now()
	if err := e.measure(ctx); err != nil {
		return nil, time.Since(e.start), err
	}
	res := e.conclude()
	for _, w := range e.warnings {
		s.Warn(w)
	}
	return res, time.Since(e.start), nil
}

func (s *Suite) buildOf(ctx context.Context, v *Variant, p *testPackage) (*build, error) {
	if s.builds[v] == nil {
		m, err := s.moduleFor(ctx, v)
		if err != nil {
			return nil, err
		}
		s.builds[v] = &variantBuild{m, s.Scratch(), map[string]*build{}}
	}
	built, plain := s.builds[v], p.sides[base]
	if built.packages[p.path] == nil {
		built.packages[p.path] = &build{module: built.module, dir: plain.dir, prefix: filepath.Join(built.dir, filepath.Base(plain.prefix))}
	}
	return built.packages[p.path], nil
}
