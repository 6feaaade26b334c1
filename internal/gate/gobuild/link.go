package gobuild

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"go/version"
	"io"
	"maps"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"sync"
	"time"

	"github.com/spinwright/spinwright/internal/gate/child"
	"github.com/spinwright/spinwright/internal/notice"
)

// Where the linker puts a hot loop is worth up to a quarter of its time, and any change moves it.
// Aligning functions to a cache line removes most of that. What is left, in the branch predictor and
// the caches' sets, is averaged over random orders of the functions. -w only saves time.
const layoutFlags = "-w -funcalign=64 -randlayout=%d"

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
	Layouts int             // that have been linked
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

// Link gives each pair so many layouts. It gives one to a package that has nothing to be compared with, and
// its error to one that does not build.
func (b *Builder) Link(ctx context.Context, pairs []*Pair, layouts int) (notices []notice.Notice, err error) {
	var compile []func()
	for _, pair := range pairs {
		pair.Layouts = 1
		for _, p := range pair.Sides {
			if !p.Builds() {
				continue
			}
			compile = append(compile, func() { p.Err = b.link(ctx, pair, p, 0) })
			if !p.module.canLayOut() {
				notices = append(notices, notice.Notice{Kind: notice.OldLinker, Name: p.module.version})
			}
		}
	}
	inParallel(compile)
	compared := slices.DeleteFunc(slices.Clone(pairs), func(p *Pair) bool { return !p.Sides[Old].Builds() || !p.Sides[New].Builds() })
	began := time.Now()
	err = b.AddLayouts(ctx, compared, layouts)
	b.linkTime = time.Since(began) / time.Duration(max(1, len(compared)*(layouts-1)))
	return notices, err
}

// LinkTime is about how long one more layout of a pair takes.
func (b *Builder) LinkTime() time.Duration { return b.linkTime }

// AddLayouts links pairs that build, until each has so many layouts.
func (b *Builder) AddLayouts(ctx context.Context, pairs []*Pair, layouts int) error {
	var jobs []func()
	var once sync.Once
	var failure error
	for _, pair := range pairs {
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
	inParallel(jobs)
	return cmp.Or(context.Cause(ctx), failure)
}

// link gives both sides' layouts the same seed. Then, if no function came or went, they have the same order.
func (b *Builder) link(ctx context.Context, pair *Pair, p *Package, layout int) error {
	if _, linked := p.linked.Load(layout); linked {
		return nil
	}
	flags := slices.Clone(p.module.flags)
	if layout > 0 {
		flags = slices.DeleteFunc(flags, func(flag string) bool { return flag == "-a=true" })
	}
	var ours string
	if !slices.ContainsFunc(pair.Sides[:], func(p *Package) bool { return p != nil && p.module != nil && !p.module.canLayOut() }) {
		ours = fmt.Sprintf(layoutFlags, b.Seed+layout)
	}
	args := slices.Concat([]string{"test", "-c", "-vet=off", "-o", p.binary(layout)}, flags, b.linkFlags(ours), []string{p.Path})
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

func (p *Package) binary(layout int) string {
	name := filepath.Join(p.binaries, fmt.Sprintf("%02d.test", layout))
	if runtime.GOOS == "windows" {
		name += ".exe"
	}
	return name
}

// Run runs one side's binary in its package's folder, as go test would, but for the tests. The flags win over the user's.
// The profiles that the user asked for are the new side's. If ctx ends first, it returns the cause.
func (b *Builder) Run(ctx context.Context, pair *Pair, side, layout int, out io.Writer, flags ...string) error {
	p, aside := pair.Sides[side], [Sides]string{Old: b.scratch}[side]
	args := slices.Concat(b.wrapper, []string{p.binary(layout), "-test.run=^$", "-test.paniconexit0"}, b.run, b.outputFlags(aside), flags, b.own)
	cmd := child.Command(ctx, p.Dir, p.module.env, args[0], args[1:]...)
	child.KillWhole(cmd)
	cmd.Stdout, cmd.Stderr = out, out
	cmd.WaitDelay = 50 * time.Millisecond // for a child that it left running, which has the same output
	err := cmd.Run()
	switch {
	case errors.Is(err, exec.ErrWaitDelay):
		return nil
	case err != nil && ctx.Err() != nil:
		return context.Cause(ctx)
	}
	return err
}
