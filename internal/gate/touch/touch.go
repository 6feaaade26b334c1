// Package touch says which packages a change cannot affect.
//
// A package is untouched if all of these hold:
//
//  1. Its test binary is built from the same code on both sides: [Compare].
//  2. No changed file is opened while each benchmark runs once: [Watch].
//
// With the same code, the two sides do the same until one of them looks at a file that differs. Any doubt counts as a change.
package touch

import (
	"context"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spinwright/spinwright/internal/gate/checkout"
	"github.com/spinwright/spinwright/internal/gate/gobuild"
	"github.com/spinwright/spinwright/internal/gate/paths"
	"github.com/spinwright/spinwright/internal/gate/source"
)

// A Diff is what differs between the base and the working tree.
type Diff struct {
	Base  *checkout.Tree
	Files []checkout.Change
}

// Code is how a package's code differs.
type Code struct {
	Same bool
	// Reached has the benchmark functions that seem to run what changed. It is a guess, which must never excuse one.
	Reached map[string]bool
}

// Compare returns the Code of each pair that builds.
func (d Diff) Compare(ctx context.Context, b *gobuild.Builder, pairs []*gobuild.Pair) (map[*gobuild.Pair]Code, error) {
	pairs = slices.DeleteFunc(slices.Clone(pairs), func(p *gobuild.Pair) bool { return !p.Builds() })
	var packages []*gobuild.Package
	for _, p := range pairs {
		packages = append(packages, p.Sides[:]...)
	}
	units, err := gobuild.Units(ctx, packages)
	if err != nil {
		return nil, err
	}
	hidden := b.HidesInputs() && len(d.Files) > 0
	c, index, codes := comparer{d, map[string]bool{}}, source.Index{}, map[*gobuild.Pair]Code{}
	for _, p := range pairs {
		before, after := units[p.Sides[gobuild.Old]], units[p.Sides[gobuild.New]]
		code := Code{Same: !hidden && len(after) > 0 && slices.EqualFunc(before, after, c.sameUnit), Reached: map[string]bool{}}
		if functions := slices.Collect(maps.Keys(p.Sides[gobuild.New].Benchmarks)); !code.Same {
			old := index.Reach(unshared(before, after), functions)
			for name, now := range index.Reach(unshared(after, before), functions) {
				code.Reached[name] = now != old[name]
			}
		}
		codes[p] = code
	}
	return codes, nil
}

// unshared lists the Go files of the units whose folders the other side does not use.
func unshared(units, others []gobuild.Unit) (files []string) {
	shared := map[string]bool{}
	for _, u := range others {
		shared[u.Dir] = true
	}
	for _, u := range units {
		for _, name := range slices.Concat(u.Code, u.Data) {
			if !shared[u.Dir] && filepath.Ext(name) == ".go" {
				files = append(files, paths.From(u.Dir, name))
			}
		}
	}
	return files
}

type comparer struct {
	Diff
	sameCode map[string]bool // by the new side's path
}

func (c comparer) sameUnit(before, after gobuild.Unit) bool {
	if before.Path != after.Path || before.Settings != after.Settings || !slices.Equal(before.Code, after.Code) || !slices.Equal(before.Data, after.Data) {
		return false
	}
	if before.Dir == after.Dir { // the standard library, one version of a module, or a folder outside the repository
		return true
	}
	codeDiffers := func(name string) bool {
		path := paths.From(after.Dir, name)
		if _, known := c.sameCode[path]; !known {
			old, oldErr := os.ReadFile(paths.From(before.Dir, name))
			now, newErr := os.ReadFile(path)
			c.sameCode[path] = oldErr == nil && newErr == nil && source.SameCode(old, now)
		}
		return !c.sameCode[path]
	}
	dataDiffers := func(name string) bool {
		return !checkout.SameContent(paths.From(before.Dir, name), paths.From(after.Dir, name))
	}
	return !slices.ContainsFunc(after.Code, codeDiffers) && !slices.ContainsFunc(after.Data, dataDiffers) && (!after.Foreign || c.OnlyText())
}

// OnlyText reports whether each changed file is Go or documentation. That is the
// rule where there is no seeing what is read: by a C compiler, or by a benchmark that was cut short.
func (d Diff) OnlyText() bool {
	return !slices.ContainsFunc(d.Files, func(f checkout.Change) bool {
		name := filepath.ToSlash(f.Name)
		isText := slices.Contains([]string{".go", ".md", ".rst", ".adoc"}, filepath.Ext(name)) || strings.HasPrefix(name, ".github/")
		return !isText || strings.Contains("/"+name, "/testdata/")
	})
}
