package gobuild

import (
	"context"
	"io"
	"runtime"
	"strconv"
	"strings"
	"time"
)

// Tested returns the packages that have tests, among all that some patterns match.
func (m *Module) Tested(ctx context.Context, patterns []string) (tested []*Package, all []string, err error) {
	listing, err := m.list(ctx, nil, patterns)
	for _, l := range listing {
		if l.Error != nil && len(l.tests()) == 0 && len(l.GoFiles) == 0 {
			return nil, nil, l.Error
		}
		if all = append(all, l.ImportPath); len(l.tests()) > 0 {
			tested = append(tested, &Package{Path: l.ImportPath, Name: l.Name, Dir: l.Dir, ModulePath: l.modulePath()})
		}
	}
	return tested, all, err
}

// ProvingLeaks returns the environment in which the runtime is built with the goroutineleak profile.
func (m *Module) ProvingLeaks(ctx context.Context) ([]string, error) {
	if !strings.HasPrefix(m.version, "go1.26") { // later releases always have it
		return nil, nil
	}
	experiments, err := m.goCommand(ctx, "env", "GOEXPERIMENT")
	return []string{"GOEXPERIMENT=" + strings.TrimPrefix(experiments+",goroutineleakprofile", ",")}, err
}

// Timeout returns the user's -timeout, or 0.
func (f *Flags) Timeout() (d time.Duration) {
	for _, flag := range f.run {
		if given, ok := strings.CutPrefix(flag, "-test.timeout="); ok {
			d, _ = time.ParseDuration(given) // the tests will object to a bad one
		}
	}
	return d
}

// AtOnce returns how many packages go test would run at a time.
func (f *Flags) AtOnce() int {
	if n, err := strconv.Atoi(f.Value("p")); err == nil && n > 0 {
		return n
	}
	return runtime.GOMAXPROCS(0)
}

// A TestRun is one process that runs the tests which the user chose.
type TestRun struct {
	Count   int
	Also    string   // the end of the name of one more
	Skip    []string // names
	Timeout time.Duration
	Env     []string
}

// RunTests runs a package's plain binary. The output is that of -test.v=test2json. If ctx ends first, it returns the cause.
func (b *Builder) RunTests(ctx context.Context, p *Package, r TestRun, out io.Writer) error {
	run, skip := b.tests, b.Skip
	if run != "" {
		run += "|" + r.Also + "$"
	}
	if len(r.Skip) > 0 {
		skip = strings.TrimPrefix(skip+"|^("+strings.Join(r.Skip, "|")+")$", "|")
	}
	flags := []string{"-test.v=test2json", "-test.run=" + run, "-test.skip=" + skip, "-test.count=" + strconv.Itoa(r.Count), "-test.timeout=" + r.Timeout.String()}
	return b.Run(ctx, &Pair{Sides: [Sides]*Package{p}}, Launch{Layout: Plain, Flags: flags, Env: r.Env}, out)
}
