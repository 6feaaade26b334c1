package main

import (
	"cmp"
	"time"

	"github.com/spf13/cobra"

	"github.com/spinwright/spinwright/internal/gate/benchin"
	"github.com/spinwright/spinwright/internal/gate/compare"
	"github.com/spinwright/spinwright/internal/gate/settings"
	"github.com/spinwright/spinwright/internal/notice"
	"github.com/spinwright/spinwright/internal/render"
	"github.com/spinwright/spinwright/internal/render/html"
	"github.com/spinwright/spinwright/internal/try/advice"
)

// A gate is the flags that compare and ab share.
type gate struct {
	compare.Rules
	format *string
	config string
}

func newGate(cmd *cobra.Command) *gate {
	g := &gate{format: formatFlag(cmd, "html")}
	f := cmd.Flags()
	g.thresholdFlag(cmd)
	f.StringArrayVar(&g.Ignore, "ignore", nil, "show benchmarks that match `REGEXP` but never fail on them; may be repeated")
	f.BoolVar(&g.AnyMachine, "any-machine", false, "compare results from different machines")
	f.BoolVar(&g.Strict, "strict", false, "exit 3 if a regression is not ruled out in some row, or a benchmark was removed or could not be compared")
	f.StringVar(&g.config, "config", "", "take other flags from `FILE`, and not from "+settings.Name+" at the repository's root")
	return g
}

func (g *gate) thresholdFlag(cmd *cobra.Command) {
	cmd.Flags().StringArrayVar(&g.Thresholds, "threshold", nil, "the change that counts: `5%` (the default) for all, or [REGEXP][:UNIT]=20% for some; may be repeated")
}

// arguments returns the flags that decide a verdict, as they were given.
func (g *gate) arguments() (args []string) {
	for _, threshold := range g.Thresholds {
		args = append(args, "--threshold", threshold)
	}
	if g.Strict {
		args = append(args, "--strict")
	}
	return args
}

func (a *app) pronounce(g *gate, res *compare.Result) (err error) {
	worded := render.WordComparison(res)
	if *g.format == "table" {
		a.warnAll(render.Notices(res.Warnings)) // the remarks are in the report, beside them
	} else {
		a.warnAll(worded.Warnings)
	}
	switch *g.format {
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
		if _, err := a.configure(cmd, g); err != nil {
			return err
		}
		o, err := g.Parse()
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
