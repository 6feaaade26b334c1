package gobuild

import (
	"cmp"
	"context"
	"fmt"
	"go/version"
	"maps"
	"path/filepath"
	"runtime"
	"slices"
	"sync"
	"time"

	"github.com/spinwright/spinwright/internal/notice"
)

// Where the linker puts a hot loop is worth up to a quarter of its time, and any change moves it.
// Aligning functions to a cache line removes most of that. What is left, in the branch predictor and
// the caches' sets, is averaged over random orders of the functions. -w only saves time.
const plainFlags, layoutFlags = "-w", "-w -funcalign=64 -randlayout=%d"

// Plain stands for the layout that the linker would choose itself. The others count from 0.
const Plain = -1

// canLayOut reports whether the linker has -funcalign, and -randlayout, which came before it.
func (m *Module) canLayOut() bool {
	isGCCGo := slices.Contains(m.flags, "-compiler=gccgo")
	return !isGCCGo && (!version.IsValid(m.version) || version.Compare(m.version, "go1.25") >= 0)
}

// The sides of a comparison.
const (
	Old = iota
	New
	Sides
)

// A Pair is one package on each side.
type Pair struct {
	Path    string
	Sides   [Sides]*Package // nil on a side that lacks it
	Layouts int             // that have been linked, beside the plain one
}

// Match pairs packages by their paths, in the order of those.
func Match(before, after []*Package) []*Pair {
	pairs := map[string]*Pair{}
	for side, packages := range [Sides][]*Package{before, after} {
		for _, p := range packages {
			pairs[p.Path] = cmp.Or(pairs[p.Path], &Pair{Path: p.Path})
			pairs[p.Path].Sides[side] = p
		}
	}
	return slices.SortedFunc(maps.Values(pairs), func(a, b *Pair) int { return cmp.Compare(a.Path, b.Path) })
}

// Builds reports whether there is a package, and nothing is known to be wrong with it.
func (p *Package) Builds() bool { return p != nil && p.Err == nil }

// Link gives each package its plain binary, or its error.
func (b *Builder) Link(ctx context.Context, pairs []*Pair) (notices []notice.Notice, err error) {
	var compile []func()
	for _, pair := range pairs {
		for _, p := range pair.Sides {
			if !p.Builds() {
				continue
			}
			compile = append(compile, func() { p.Err = b.link(ctx, pair, p, Plain) })
			if !p.module.canLayOut() {
				notices = append(notices, notice.Notice{Kind: notice.OldLinker, Name: p.module.version})
			}
		}
	}
	inParallel(compile)
	return notices, context.Cause(ctx)
}

// Builds reports whether both sides do.
func (p *Pair) Builds() bool { return p.Sides[Old].Builds() && p.Sides[New].Builds() }

// LinkTime is about how long one more layout of a pair takes.
func (b *Builder) LinkTime() time.Duration { return b.linkTime }

// AddLayouts links the pairs that build, until each has so many layouts.
func (b *Builder) AddLayouts(ctx context.Context, pairs []*Pair, layouts int) error {
	var jobs []func()
	var once sync.Once
	var failure error
	for _, pair := range pairs {
		if !pair.Builds() {
			continue
		}
		for layout := pair.Layouts; layout < layouts; layout++ {
			for _, p := range pair.Sides {
				jobs = append(jobs, func() {
					if err := b.link(ctx, pair, p, layout); err != nil {
						once.Do(func() { failure = fmt.Errorf("linking %s again: %w", p.Path, err) })
					}
				})
			}
		}
		pair.Layouts = max(pair.Layouts, layouts)
	}
	began := time.Now()
	if inParallel(jobs); len(jobs) > 0 {
		b.linkTime = Sides * time.Since(began) / time.Duration(len(jobs))
	}
	return cmp.Or(context.Cause(ctx), failure)
}

// link gives both sides' layouts the same seed. Then, if no function came or went, they have the same order.
func (b *Builder) link(ctx context.Context, pair *Pair, p *Package, layout int) error {
	if _, linked := p.linked.Load(layout); linked {
		return nil
	}
	flags := slices.Clone(p.module.flags)
	if layout != Plain {
		flags = slices.DeleteFunc(flags, func(flag string) bool { return flag == "-a=true" })
	}
	var ours string
	switch {
	case slices.ContainsFunc(pair.Sides[:], func(p *Package) bool { return p != nil && p.module != nil && !p.module.canLayOut() }):
	case layout == Plain:
		ours = plainFlags
	default:
		ours = fmt.Sprintf(layoutFlags, b.Seed+layout)
	}
	command := []string{"test", "-c", "-vet=off"}
	if p.isProgram {
		command = []string{"build"}
	}
	args := slices.Concat(command, []string{"-o", p.Binary(layout)}, flags, b.linkFlags(ours), []string{p.Path})
	_, err := p.module.goCommand(ctx, args...)
	if err == nil {
		p.linked.Store(layout, true)
	}
	return err
}

func inParallel(jobs []func()) {
	var wg sync.WaitGroup
	slots := make(chan struct{}, runtime.GOMAXPROCS(0))
	for _, job := range jobs {
		slots <- struct{}{}
		wg.Go(func() {
			defer func() { <-slots }()
			job()
		})
	}
	wg.Wait()
}

// Binary returns the path of one layout.
func (p *Package) Binary(layout int) string {
	name := filepath.Join(p.binaries, fmt.Sprintf("%02d.test", layout))
	if p.isProgram { // a script may know it by its name
		name = filepath.Join(p.binaries, fmt.Sprintf("%02d", layout), filepath.Base(p.Dir))
	}
	if runtime.GOOS == "windows" {
		name += ".exe"
	}
	return name
}
