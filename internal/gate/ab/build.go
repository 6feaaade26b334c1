package ab

import (
	"context"
	"fmt"
	"path/filepath"
	"runtime"
	"slices"
	"sync"
	"time"
)

// Where the linker puts a hot loop is worth up to a quarter of its time, and any change moves it.
// Aligning functions to a cache line removes most of that. What is left, in the branch predictor and
// the caches' sets, is averaged over random orders of the functions. -w only saves time.
const layoutFlags = "-w -funcalign=64 -randlayout=%d"

// binary names a layout's file. Both sides' names have one length, since a process's arguments shift its memory.
func (b *build) binary(layout int) string {
	name := fmt.Sprintf("%s-%02d.test", b.prefix, layout)
	if runtime.GOOS == "windows" {
		name += ".exe"
	}
	return name
}

func (b *build) works() bool { return b != nil && b.err == nil }

// build names the binaries, and links the first ones.
func (e *experiment) build(ctx context.Context) error {
	for i, p := range e.packages {
		for side, b := range p.sides {
			if b.works() {
				b.prefix = filepath.Join(e.scratch, [trees]string{"old", "new"}[side], fmt.Sprint(i))
			}
		}
	}
	return e.linkFirst(ctx)
}

// linkFirst links the layouts that every benchmark needs. A package that does not build keeps its error.
func (e *experiment) linkFirst(ctx context.Context) error {
	var compile []func()
	for _, p := range e.packages {
		p.layouts = 1
		for _, b := range p.sides {
			if !b.works() {
				continue
			}
			compile = append(compile, func() { b.err = e.link(ctx, p, b, 0) })
			if !b.module.canLayOut() {
				e.warn("this toolchain, " + b.module.version + ", cannot vary the layout, so code that only moved may seem to regress; that needs Go 1.25")
			}
		}
	}
	inParallel(compile)
	began := time.Now()
	compared := slices.DeleteFunc(slices.Clone(e.packages), func(p *testPackage) bool { return !p.sides[base].works() || !p.sides[work].works() })
	err := e.addLayouts(ctx, compared, stages[0].layouts)
	e.linkTime = time.Since(began) / time.Duration(max(1, len(compared)*(stages[0].layouts-1)))
	return err
}

// addLayouts links packages that build, until each has so many layouts.
func (e *experiment) addLayouts(ctx context.Context, packages []*testPackage, layouts int) error {
	var jobs []func()
	var once sync.Once
	var failure error
	for _, p := range packages {
		for layout := p.layouts; layout < layouts; layout++ {
			for _, b := range p.sides {
				jobs = append(jobs, func() {
					if err := e.link(ctx, p, b, layout); err != nil {
						once.Do(func() { failure = fmt.Errorf("linking %s again: %w", p.path, err) })
					}
				})
			}
		}
		p.layouts = max(p.layouts, layouts)
	}
	inParallel(jobs)
	if ctx.Err() != nil {
		return ctx.Err()
	}
	return failure
}

// link gives both sides' layouts the same seed. Then, if no function came or went, they have the same order.
func (e *experiment) link(ctx context.Context, p *testPackage, b *build, layout int) error {
	if b.linked[layout] {
		return nil
	}
	flags := slices.Clone(b.module.flags)
	if layout > 0 {
		flags = slices.DeleteFunc(flags, func(flag string) bool { return flag == "-a=true" })
	}
	var ours string
	if !slices.ContainsFunc(p.sides[:], func(b *build) bool { return b != nil && b.module != nil && !b.module.canLayOut() }) {
		ours = fmt.Sprintf(layoutFlags, e.seed+layout)
	}
	args := slices.Concat([]string{"test", "-c", "-vet=off", "-o", b.binary(layout)}, flags, e.flags.linkFlags(ours), []string{p.path})
	_, err := b.module.goCommand(ctx, args...)
	b.linked[layout] = err == nil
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
