package main

import (
	"cmp"
	"errors"
	"os"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"

	"github.com/spinwright/spinwright/internal/gate/ab"
	"github.com/spinwright/spinwright/internal/gate/benchin"
	"github.com/spinwright/spinwright/internal/gate/compare"
	"github.com/spinwright/spinwright/internal/notice"
	"github.com/spinwright/spinwright/internal/render"
	"github.com/spinwright/spinwright/internal/render/html"
	"github.com/spinwright/spinwright/internal/sys/file"
	"github.com/spinwright/spinwright/internal/try/advice"
)

// A gate is the flags that compare and ab share.
type gate struct {
	format             *string
	thresholds, ignore []string
	anyMachine, strict bool
}

func newGate(cmd *cobra.Command) *gate {
	g := &gate{format: formatFlag(cmd, "html")}
	f := cmd.Flags()
	g.thresholdFlag(cmd)
	f.StringArrayVar(&g.ignore, "ignore", nil, "show benchmarks that match `REGEXP` but never fail on them; may be repeated")
	f.BoolVar(&g.anyMachine, "any-machine", false, "compare results from different machines")
	f.BoolVar(&g.strict, "strict", false, "exit 3 if a regression is not ruled out in some row, or a benchmark was removed or could not be compared")
	return g
}

func (g *gate) thresholdFlag(cmd *cobra.Command) {
	cmd.Flags().StringArrayVar(&g.thresholds, "threshold", nil, "the change that counts: `5%` (the default) for all, or REGEXP=20% for some; may be repeated")
}

func (g *gate) options() (compare.Options, error) {
	o, err := compare.NewOptions(g.thresholds, g.ignore, g.anyMachine)
	o.Strict = g.strict
	return o, err
}

// arguments returns the flags that decide a verdict, as they were given.
func (g *gate) arguments() (args []string) {
	for _, threshold := range g.thresholds {
		args = append(args, "--threshold", threshold)
	}
	if g.strict {
		args = append(args, "--strict")
	}
	return args
}

func (a *app) pronounce(g *gate, res *compare.Result) (err error) {
	worded := render.WordComparison(res)
	switch a.warnAll(worded.Warnings); *g.format {
	case "html":
		err = a.print(html.Comparison(res))
	case "json":
		err = a.print(render.JSON(worded))
	default:
		err = a.show(*g.format, func(d *render.Doc) { d.Comparison(res) })
	}
	return cmp.Or(exitFor(worded), err)
}

func (a *app) warnAll(messages []string) {
	for _, m := range messages {
		a.warn(m)
	}
}

// narrate returns the functions that report a command's steps and its progress, and one that erases the progress.
func (a *app) narrate(total time.Duration) (step func(notice.Notice), progress func(string, time.Duration), erase func()) {
	progress, erase = a.progress(total)
	return func(n notice.Notice) {
		erase()
		a.warn(render.Notice(n))
	}, progress, erase
}

func exitFor(res render.Comparison) error {
	switch res.Outcome {
	case compare.Fail, advice.Deadlock:
		return exit(exitFailed, res.Reason)
	case compare.Broken:
		return exit(exitUsage, res.Reason)
	case compare.Inconclusive:
		if res.Settle != "" {
			return exit(exitInconclusive, res.Reason+". To settle it: "+res.Settle)
		}
		return exit(exitInconclusive, res.Reason)
	}
	return nil
}

func (a *app) compareCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "compare OLD NEW",
		Short: "Compare two files of Go benchmark results, and fail on a regression",
		Long: "Compare exits 1 if a benchmark regressed, and 3 if it cannot tell. Either file may be - for\n" +
			"standard input, a CI log, or the output of go test -json. Where you can, prefer probe ab:\n" +
			"results that were taken one after the other also differ by whatever the machine was doing.",
		Example: "  go test -bench . -count 10 | probe compare old.txt -\n" +
			"  probe compare old.txt new.txt --threshold 3% --threshold 'Disk=20%' --ignore Flaky",
		Args: cobra.ExactArgs(2),
	}
	g := newGate(cmd)
	cmd.RunE = func(_ *cobra.Command, paths []string) error {
		o, err := g.options()
		if err != nil {
			return err
		}
		sets, err := readAll(a, paths, benchin.ReadSet)
		if err != nil {
			return err
		}
		return a.pronounce(g, compare.Compare(sets[0], sets[1], o))
	}
	return cmd
}

func (a *app) abCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "ab --base REF [PKG...] [-- GO TEST FLAGS]",
		Short: "Benchmark the working tree against its merge base, and fail on a regression",
		Long: "Ab builds the benchmarks of the working tree and of its merge base with REF, in several layouts,\n" +
			"and runs them in pairs. It exits 1 if one regressed, 2 if the change breaks one, and 3 if a likely\n" +
			"regression is left unsettled. The packages default to ./... and the repository is only read.",
		Example: "  probe ab --base origin/main\n  probe ab --base main ./codec --bench Encode --time 2m --explain -- -benchmem",
	}
	g, o := newGate(cmd), ab.Options{Time: time.Minute}
	var output string
	cmd.Flags().StringVar(&o.Base, "base", "", "the branch or commit `REF` to compare with")
	cmd.Flags().StringVar(&o.Bench, "bench", ".", "run the benchmarks that match `REGEXP`, as go test does")
	cmd.Flags().StringVar(&output, "output", "", "keep old.txt, new.txt and control.txt in `DIR`")
	cmd.Flags().BoolVar(&o.Explain, "explain", false, "profile each benchmark that regressed, and list the functions that grew most")
	timeFlag(cmd, &o.Time, "the most time to measure for; building and --explain come on top")
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		o.Packages, o.TestFlags = splitAtDash(cmd, args)
		if o.Base == "" {
			return errors.New("ab needs --base, such as --base origin/main")
		}
		if o.Compare, err = g.options(); err != nil {
			return err
		}
		o.GateFlags = g.arguments()
		return a.runAB(cmd, g, o, output)
	}
	return cmd
}

func splitAtDash(cmd *cobra.Command, args []string) (before, after []string) {
	if dash := cmd.ArgsLenAtDash(); dash >= 0 {
		return args[:dash], args[dash:]
	}
	return args, nil
}

func (a *app) runAB(cmd *cobra.Command, g *gate, o ab.Options, output string) (err error) {
	if o.Dir, err = os.Getwd(); err == nil && output != "" {
		if err = os.MkdirAll(output, 0o777); err == nil {
			err = file.Writable(filepath.Join(output, "old.txt"))
		}
	}
	if err != nil {
		return err
	}
	ctx, stop := interruptible(cmd)
	defer stop()
	var erase func()
	o.Step, o.Progress, erase = a.narrate(o.Time)
	out, err := ab.Run(ctx, o)
	erase()
	switch {
	case err != nil && ctx.Err() != nil:
		return exit(exitInconclusive, "interrupted before anything was measured")
	case err != nil:
		return err
	case output != "":
		for name, samples := range map[string][]*benchin.Sample{"old.txt": out.Old, "new.txt": out.New, "control.txt": out.Control} {
			err = errors.Join(err, file.Write(filepath.Join(output, name), benchin.Format(samples)))
		}
	}
	return errors.Join(a.pronounce(g, out.Result), err)
}
