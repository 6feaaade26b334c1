package main

import (
	"cmp"
	"errors"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/spinwright/spinwright"
	"github.com/spinwright/spinwright/internal/render"
	"github.com/spinwright/spinwright/internal/sys/file"
	"github.com/spinwright/spinwright/internal/try"
)

func (a *app) tryCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "try [PKG...] [-- GO TEST FLAGS]",
		Short: "Find which locks of a Go module are worth swapping, or where it can deadlock",
		Long: "Try finds each sync.Mutex and sync.RWMutex of the module that you are in, and ranks them by the waiting\n" +
			"in its benchmarks. It then races the hot ones against Spinwright's, and advises on each. It changes no\n" +
			"file. It exits 3 if nothing could be concluded, and 1 for a possible deadlock or a setting that is slower.",
		Example: "  probe try\n  probe try ./cache --bench Parallel --patch swap.diff\n  probe try --only cache.Store.mu --time 5m\n" +
			"  probe try --setting delay=loop\n  probe try --deadlocks -- -short",
	}
	g, o := &gate{format: formatFlag(cmd)}, try.Options{Library: spinwright.Source(), Time: 2 * time.Minute}
	g.thresholdFlag(cmd)
	f := cmd.Flags()
	f.StringVar(&o.Bench, "bench", ".", "use the benchmarks that match `REGEXP`, as go test does")
	f.StringSliceVar(&o.Only, "only", nil, "try the lock with this `NAME`, hot or not, and no other; may be repeated")
	f.StringVar(&o.Setting, "setting", "", "race this `VALUE` of SPINWRIGHT, in a module that uses the library already")
	f.StringVar(&o.Patch, "patch", "", "write the advised swaps to `FILE`, for git apply")
	f.BoolVar(&o.Deadlocks, "deadlocks", false, "swap every lock, and run the tests to find possible deadlocks")
	f.BoolVar(&g.Strict, "strict", false, "advise a swap only if a loss is ruled out in every benchmark, and exit 3 if a hot lock is unknown")
	timeFlag(cmd, &o.Time, "the most time to measure for, or with --deadlocks to test each package for; building comes on top")
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		o.Packages, o.TestFlags = splitAtDash(cmd, args)
		switch {
		case f.Changed("setting") && o.Setting == "":
			return errors.New("--setting needs a value, such as delay=loop")
		case o.Setting != "" && (o.Deadlocks || o.Patch != "" || len(o.Only) > 0):
			return errors.New("--setting swaps no lock, so it does not go with --deadlocks, --patch or --only")
		case o.Deadlocks && (o.Patch != "" || f.Changed("bench")):
			return errors.New("--deadlocks runs tests and advises no swap, so it does not go with --patch or --bench; choose tests with -- -run REGEXP")
		}
		if o.Compare, err = g.Parse(); err != nil {
			return err
		}
		o.GateFlags = g.arguments()
		return a.runTry(cmd, *g.format, o)
	}
	return cmd
}

func (a *app) runTry(cmd *cobra.Command, format string, o try.Options) (err error) {
	if o.Dir, err = os.Getwd(); err == nil && o.Patch != "" {
		err = file.Writable(o.Patch)
	}
	if err != nil {
		return err
	}
	ctx, stop := interruptible(cmd)
	defer stop()
	var erase func()
	o.Step, o.Progress, erase = a.narrate(o.Time)
	res, err := try.Run(ctx, o)
	erase()
	switch {
	case err != nil && ctx.Err() != nil:
		return exit(exitInconclusive, "interrupted before anything was measured")
	case err != nil:
		return err
	case res.Patch != nil:
		err = file.Write(o.Patch, res.Patch)
	}
	worded := render.WordAdvice(res)
	a.warnAll(worded.Warnings)
	return cmp.Or(showOrJSON(a, format, worded, func(d *render.Doc, _ render.Advice) { d.Advice(res) }), err, exitFor(worded.Comparison))
}
