package race

import (
	"context"
	"errors"
	"os"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/google/pprof/profile"

	"github.com/spinwright/spinwright/internal/gate/benchin"
	"github.com/spinwright/spinwright/internal/gate/child"
	"github.com/spinwright/spinwright/internal/gate/gobuild"
)

// Binaries are the Rig that runs test binaries, one process for each sample.
type Binaries struct {
	*gobuild.Builder
	Pairs []*gobuild.Pair // that have been linked
}

// Pair returns that of a package.
func (bin Binaries) Pair(pkg string) *gobuild.Pair {
	return bin.Pairs[slices.IndexFunc(bin.Pairs, func(p *gobuild.Pair) bool { return p.Path == pkg })]
}

// Take runs one benchmark on one side.
func (bin Binaries) Take(ctx context.Context, r Request) (*benchin.Sample, error) {
	var out child.Transcript
	flags := append([]string{"-test.bench=" + r.Pattern(), "-test.skip=" + bin.Skip, "-test.benchtime=" + r.Benchtime}, r.Flags...)
	err := bin.Run(ctx, bin.Pair(r.Package), gobuild.Launch{Side: r.Side, Layout: r.Layout, Flags: flags}, &out)
	switch {
	case err != nil && ctx.Err() != nil:
		return nil, err
	case err == nil && !strings.Contains(out.String(), prefix+r.Name):
		return nil, benchin.ErrNoResults
	case err == nil:
		var s *benchin.Sample
		// A pattern also selects any benchmark with a slash and more in its name.
		if s, err = benchin.ReadSample(out.String(), r.Package, r.Seen[r.Side].Results); err == nil || errors.Is(err, benchin.ErrNoResults) {
			return s, err
		}
	}
	return nil, errors.New(err.Error() + out.Excerpt())
}

// Layouts links more.
func (bin Binaries) Layouts(ctx context.Context, pkg string, want int, within time.Duration) (_ int, err error) {
	pair := bin.Pair(pkg)
	if more := want - pair.Layouts; more > 0 && time.Duration(more)*bin.LinkTime() < within {
		err = bin.AddLayouts(ctx, []*gobuild.Pair{pair}, want)
	}
	return pair.Layouts, err
}

// Profile takes a sample, in at most so long, with profiles of some kinds, such as "cpu". The sample is nil if there was no result.
func (bin Binaries) Profile(ctx context.Context, r Request, limit time.Duration, kinds ...string) (*benchin.Sample, []*profile.Profile, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, limit, errTimeout)
	defer cancel()
	path := bin.Scratch()
	for _, kind := range kinds {
		r.Flags = append(slices.Clip(r.Flags), "-test."+kind+"profile="+path+kind)
	}
	s, err := bin.Take(ctx, r)
	if errors.Is(err, benchin.ErrNoResults) {
		s = nil
	} else if err != nil {
		return nil, nil, err
	}
	profiles := make([]*profile.Profile, len(kinds))
	for i, kind := range kinds {
		data, err := os.ReadFile(path + kind)
		if err == nil {
			profiles[i], err = profile.ParseData(data)
		}
		if err != nil {
			return nil, nil, err
		}
	}
	return s, profiles, nil
}

// prefix begins a benchmark's name in package testing, and is left out everywhere else.
const prefix = "Benchmark"

// Pattern selects the benchmark, and any below it.
func (b *Benchmark) Pattern() string { return exactly(prefix + b.Name) }

// Function is the name of the function that it is, or is below.
func (b *Benchmark) Function() string { return prefix + topLevel(b.Name) }

func exactly(name string) string {
	parts := strings.Split(name, "/")
	for i, part := range parts {
		parts[i] = "^" + regexp.QuoteMeta(part) + "$"
	}
	return strings.Join(parts, "/")
}
