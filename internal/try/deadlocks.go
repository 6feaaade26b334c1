package try

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/spinwright/spinwright/internal/gate/compare"
	"github.com/spinwright/spinwright/internal/gate/gobuild"
	"github.com/spinwright/spinwright/internal/notice"
	"github.com/spinwright/spinwright/internal/try/advice"
	"github.com/spinwright/spinwright/internal/try/carry"
	"github.com/spinwright/spinwright/internal/try/hunt"
	"github.com/spinwright/spinwright/internal/try/locks"
)

// findDeadlocks builds the tests with every lock swapped and every meeting of goroutines marked, and has package hunt run them.
func (s *session) findDeadlocks(ctx context.Context) error {
	s.listLocks()
	s.Step(notice.Notice{Kind: notice.BuildingTests})
	tested, named, err := s.plain.Tested(ctx, s.packages)
	if err != nil {
		return err
	}
	if len(tested) == 0 {
		s.result.Hunt = new(advice.Hunt)
		return s.concludeNoLocks(ctx, advice.Tested)
	}
	swaps, err := s.swapAll(ctx)
	if err != nil {
		return err
	}
	survey := s.program.Survey(s.library, carry.Watch)
	built, err := s.buildWatched(ctx, survey.Overlay(swaps), tested)
	if err != nil {
		return err
	}
	s.Step(notice.Notice{Kind: notice.Testing, Count: s.result.Watched})
	found, taken, err := hunt.Run(ctx, s.builder, built, hunt.Options{
		Rules: *s.Deadlocks, Time: s.Time, End: endingName, ClassOf: survey.ClassOf, Relative: s.relative, Step: s.Step, Progress: s.Progress,
	})
	if err != nil || ctx.Err() != nil && len(found.Reports) == 0 {
		return cmp.Or(err, ctx.Err())
	}
	found.Unbuilt = len(tested) - len(built)
	s.result.Hunt = found
	s.warn(fewFailures(found.Warnings)...)
	s.takeCensus(survey, swaps, named, built, taken)
	switch {
	case len(found.Reports) > 0:
		s.conclude(advice.Deadlock, advice.Tested)
	case found.Failed+found.Slow+found.Unbuilt > 0 || found.Passed+found.Ignored == 0 || found.Blind:
		s.conclude(compare.Inconclusive, advice.Tested)
	default:
		s.conclude(compare.Pass, advice.Tested)
	}
	return nil
}

// The last test of each package calls watch.End. Its file comes last among the external tests, which come after the others.
const endingName, endingFile = "SpinwrightEnd", "zzzz_spinwright_test.go"

// ending returns the source of that test. Examples run last, but each takes over os.Stdout, on which a goroutine
// that is left may print. So in a package that has none, it is a fuzz target. Those run after the tests.
func (s *session) ending(p *gobuild.Package) []byte {
	skips := func(kind string) bool {
		matches, _ := regexp.MatchString(s.builder.Skip, kind+endingName) // it has been checked
		return matches && s.builder.Skip != ""
	}
	test := "import \"testing\"\n\nfunc Fuzz%s(f *testing.F) {\n\twatch.End()\n\tf.SkipNow()\n}\n"
	if s.program.HasExamples(p.Path) && !skips("Example") || skips("Fuzz") {
		test = "func Example%s() {\n\twatch.End()\n\t// Output:\n}\n"
	}
	test = strings.ReplaceAll(test, "watch.", locks.WatchName+".")
	return fmt.Appendf(nil, "package %s_test\n\nimport %s %q\n"+test, p.Name, locks.WatchName, carry.Watch, endingName)
}

// buildWatched leaves out the packages that do not build, unless that is all of them.
func (s *session) buildWatched(ctx context.Context, overlay map[string][]byte, tested []*gobuild.Package) (built []*gobuild.Package, _ error) {
	if err := s.wiring.AddWatch(s.library); err != nil {
		return nil, err
	}
	for _, p := range tested {
		overlay[filepath.Join(p.Dir, endingFile)] = s.ending(p)
	}
	env, err := s.plain.ProvingLeaks(ctx)
	if err != nil {
		return nil, err
	}
	watched, err := s.plain.With(gobuild.Variant{Overlay: overlay, Env: env})
	if err != nil {
		return nil, err
	}
	for _, p := range tested {
		built = append(built, watched.Twin(p))
	}
	if _, err := s.builder.Link(ctx, gobuild.Match(built, nil)); err != nil { // its notices are of layouts
		return nil, err
	}
	if first := built[0]; !slices.ContainsFunc(built, (*gobuild.Package).Builds) {
		return nil, fmt.Errorf("the tests of %s do not build:\n%w", first.Path, first.Err)
	}
	return slices.DeleteFunc(built, func(p *gobuild.Package) bool {
		if !p.Builds() {
			s.warn(notice.Notice{Kind: notice.Unbuilt, Place: p.Path, Detail: p.Err.Error()})
		}
		return !p.Builds()
	}), nil
}

// usesLibrary reports whether the module has locks of ours of its own.
func (s *session) usesLibrary() bool {
	return s.library == carry.Published && s.program.Imports(nil, carry.Published)
}

// takeCensus counts each lock as watched, or by why it is not.
func (s *session) takeCensus(survey *locks.Survey, swaps locks.Swaps, named []string, built []*gobuild.Package, taken map[*locks.Lock]bool) {
	var paths []string
	for _, p := range built {
		paths = append(paths, p.Path)
	}
	linked, foreign := survey.Linked(paths)
	c := &s.result.Hunt.Census
	var inNamed, watchedInNamed int
	count := func(name, position, pkg string, g *locks.Group) (isWatched bool) {
		_, isSwapped := swaps[g]
		switch {
		case !linked[pkg]:
			c.Unlinked++
		case g.Fixed != nil:
			c.Fixed++
			s.warn(notice.Notice{Kind: notice.NotWatched, Name: name, Place: position, Cause: g.Fixed})
		case !isSwapped:
			c.NotChosen++
		default:
			c.Watched, isWatched = c.Watched+1, true
		}
		if slices.Contains(named, pkg) || slices.Contains(named, strings.TrimSuffix(pkg, "_test")) {
			if inNamed++; isWatched {
				watchedInNamed++
			}
		}
		return isWatched
	}
	for _, l := range s.program.Locks {
		if count(l.Name, s.listed[l].Position, s.program.PackageOf(l), l.Group) && !taken[l] {
			c.Untaken = append(c.Untaken, l.Name)
		}
	}
	for _, l := range survey.Unnamed() {
		count("", l.Position, l.Package, l.Group)
	}
	for _, module := range slices.Sorted(maps.Keys(foreign)) {
		c.Foreign, c.Modules = c.Foreign+foreign[module], append(c.Modules, module)
	}
	isOlder := s.library == carry.Carried && s.program.Imports(nil, carry.Published)
	if isOlder {
		s.warn(notice.Notice{Kind: notice.OtherLibrary})
	}
	hasUnwatched := c.Fixed+c.NotChosen+c.Foreign > 0 || isOlder
	s.result.Hunt.Blind = !s.usesLibrary() && (inNamed > 0 && watchedInNamed == 0 || c.Watched == 0 && hasUnwatched)
}
