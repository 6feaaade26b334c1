package ab

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spinwright/spinwright/internal/gate/compare"
	"github.com/spinwright/spinwright/internal/gate/gobuild"
	"github.com/spinwright/spinwright/internal/gate/paths"
	"github.com/spinwright/spinwright/internal/gate/race"
)

// refusal says why there is nothing to race, if so.
func (o Options) refusal(binaries race.Binaries, benchmarks []*race.Benchmark) error {
	mayRun := func(b *race.Benchmark) bool { return b.RunsOn(gobuild.New) || b.Seen[gobuild.New].Fate == race.Unseen }
	if slices.ContainsFunc(benchmarks, mayRun) || o.Shard.Of > 0 { // another shard may have some
		return nil
	}
	for _, p := range binaries.Pairs {
		if now := p.Sides[gobuild.New]; now != nil && now.Err != nil {
			return fmt.Errorf("%s does not build: %w", p.Path, now.Err)
		}
	}
	for _, b := range benchmarks {
		if seen := b.Seen[gobuild.New]; seen.Fate == race.Failed && !o.Compare.Ignores(b.Name) {
			return fmt.Errorf("no benchmark works; %s in %s failed: %s", b.Name, b.Package, seen.Why)
		}
	}
	if len(benchmarks) == 0 {
		return fmt.Errorf("no benchmark that runs in %s matches %q", strings.Join(o.patterns(), " "), binaries.Bench)
	}
	return nil
}

// settleCommand returns one that measures only the suspects, for long enough. It is nil if there is none.
func (o Options) settleCommand(binaries race.Binaries, benchmarks []*race.Benchmark, res *compare.Result) []string {
	const least = 30 * time.Second
	var packages, patterns []string
	var need time.Duration
	rows := res.ByBenchmark()
	for _, b := range benchmarks {
		if !slices.ContainsFunc(rows[b.Benchmark], func(r *compare.Row) bool { return r.Suspect }) {
			continue
		}
		if path := argument(o.Dir, binaries.Pair(b.Package).Sides[gobuild.New]); !slices.Contains(packages, path) {
			packages = append(packages, path)
		}
		patterns, need = append(patterns, b.Pattern()), need+b.TimeToSettle(rows[b.Benchmark])
	}
	if len(patterns) == 0 {
		return nil
	}
	words := slices.Concat([]string{"probe", "ab", "--base", o.Base}, packages, []string{"--bench", strings.Join(patterns, "|"), "--time", max(least, race.RoundUp(need)).String()}, o.GateFlags)
	if len(o.TestFlags) > 0 {
		words = slices.Concat(words, []string{"--"}, o.TestFlags)
	}
	return words
}

// argument names a package for a command that is run in dir. A path works in any module.
func argument(dir string, p *gobuild.Package) string {
	rel, err := filepath.Rel(paths.Real(dir), paths.Real(p.Dir))
	if rel = filepath.ToSlash(rel); err != nil {
		return p.Path
	} else if rel == "." || strings.HasPrefix(rel, "..") {
		return rel
	}
	return "./" + rel
}
