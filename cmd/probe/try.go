package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/spinwright/spinwright"
	"github.com/spinwright/spinwright/internal/render"
	"github.com/spinwright/spinwright/internal/sys/file"
	"github.com/spinwright/spinwright/internal/try"
	"github.com/spinwright/spinwright/internal/try/service"
)

func (a *app) tryCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "try [PKG...] [-- GO TEST FLAGS]",
		Short: "Find which locks of a Go module are worth swapping, or where it can deadlock",
		Long: "Try finds each sync.Mutex and sync.RWMutex of the module that you are in, and ranks them by the waiting in its\n" +
			"benchmarks, in profiles from production (--pprof) or under a load of yours (--run). It races the hot ones against\n" +
			"Spinwright's, advises on each, and names the hot atomics, channels and locks of other modules. It changes no\n" +
			"file. It exits 3 if nothing could be concluded, and 1 for a possible deadlock or a setting that is slower.",
		Example: "  probe try\n  probe try ./cache --bench Parallel --patch swap.diff\n  probe try --pprof mutex.pprof --pprof cpu.pprof\n" +
			"  probe try ./cmd/server --run '{} & sleep 1; wrk -d 3s http://localhost:8080' --metric 'Requests/sec: +([0-9.]+)'\n" +
			"  probe try --holds holds.pprof\n  probe try --setting delay=loop\n  probe try --deadlocks -- -short\n  probe try --deadlocks ./queue --shake 200 --seed 7",
	}
	g, o := &gate{format: formatFlag(cmd)}, try.Options{Library: spinwright.Source(), Time: 2 * time.Minute}
	g.thresholdFlag(cmd)
	f := cmd.Flags()
	f.StringVar(&o.Bench, "bench", ".", "use the benchmarks that match `REGEXP`, as go test does")
	f.StringSliceVar(&o.Only, "only", nil, "try the lock with this `NAME`, hot or not, and no other; may be repeated")
	f.StringVar(&o.Setting, "setting", "", "race this `VALUE` of SPINWRIGHT, in a module that uses the library already")
	f.StringVar(&o.Patch, "patch", "", "write the advised swaps to `FILE`, for git apply")
	var load service.Load
	f.StringArrayVar(&o.Profiles, "pprof", nil, "find the hot spots in this mutex, block or CPU profile, a `FILE`; may be repeated")
	f.StringVar(&load.Command, "run", "", "build the main package PKG, and race it under this shell `COMMAND`, in which {} is the program")
	f.StringVar(&load.Metric, "metric", "", "judge the number that `REGEXP` captures in the output of --run, or its time if that is \"wall\"; the default is its benchmark lines")
	f.StringVar(&load.Better, "better", "", "the `DIRECTION` in which that number is better, higher or lower, unless the words that match tell, as \"ops/sec\" does")
	f.StringVar(&o.Holds, "holds", "", "write a profile of how long each lock is held to `FILE`, and race nothing")
	deadlocks := a.deadlockFlags(cmd, g)
	f.BoolVar(&g.Strict, "strict", false, "advise a swap only if a loss is ruled out in every benchmark, and exit 3 if a hot lock is unknown; with --deadlocks, report goroutines that are left idle on a channel")
	timeFlag(cmd, &o.Time, "the most time to measure for, or with --deadlocks to test each package for, and then to shake them all for; building comes on top")
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		o.Packages, o.TestFlags = splitAtDash(cmd, args)
		if err := checkTryFlags(cmd); err != nil {
			return err
		}
		if load.Command != "" {
			if err := load.Check(); err != nil {
				return err
			}
			o.Load = &load
		}
		if o.Deadlocks, err = deadlocks(); err != nil {
			return err
		}
		if o.Compare, err = g.Parse(); err != nil {
			return err
		}
		o.GateFlags = g.arguments()
		return a.runTry(cmd, *g.format, o)
	}
	return cmd
}

// tryConflicts has, for a flag, the reason why it does not go with some others.
var tryConflicts = []struct{ flag, reason, others string }{
	{"setting", "swaps no lock", "deadlocks patch only pprof run holds"},
	{"deadlocks", "runs tests, which -- -run REGEXP chooses, and advises no swap", "patch bench pprof run holds"},
	{"holds", "advises no swap", "patch pprof"},
	{"run", "takes the place of the benchmarks", "bench"},
}

func checkTryFlags(cmd *cobra.Command) error {
	f := cmd.Flags()
	for name, example := range map[string]string{"setting": "delay=loop", "run": "'./load.sh {}'", "holds": "holds.pprof"} {
		if f.Changed(name) && f.Lookup(name).Value.String() == "" {
			return fmt.Errorf("--%s needs a value, such as %s", name, example)
		}
	}
	for _, c := range tryConflicts {
		for other := range strings.FieldsSeq(c.others) {
			if f.Changed(c.flag) && f.Changed(other) && f.Lookup(c.flag).Value.String() != "false" {
				return fmt.Errorf("--%s %s, so it does not go with --%s", c.flag, c.reason, other)
			}
		}
	}
	if (f.Changed("metric") || f.Changed("better")) && !f.Changed("run") {
		return errors.New("--metric and --better judge a load, so they need --run")
	}
	return nil
}

func (a *app) runTry(cmd *cobra.Command, format string, o try.Options) (err error) {
	if o.Dir, err = os.Getwd(); err == nil && o.Patch+o.Holds != "" {
		err = file.Writable(cmp.Or(o.Patch, o.Holds))
	}
	if err != nil {
		return err
	}
	ctx, stop := interruptible(cmd)
	defer stop()
	h := a.startHeartbeat(o.Time, longestSilence)
	o.Step, o.Progress = h.step, h.progress
	res, err := try.Run(ctx, o)
	h.stop()
	switch {
	case err != nil && ctx.Err() != nil:
		return exit(exitInconclusive, "interrupted before anything was measured")
	case err != nil:
		return err
	case res.Patch != nil:
		err = file.Write(o.Patch, res.Patch)
	case res.HoldsProfile != nil:
		err = file.Write(o.Holds, res.HoldsProfile)
	}
	worded := render.WordAdvice(res)
	a.warnAll(worded.Warnings)
	return cmp.Or(showOrJSON(a, format, worded, func(d *render.Doc, _ render.Advice) { d.Advice(res) }), err, exitFor(worded.Comparison))
}
