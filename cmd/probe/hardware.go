package main

import (
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/spinwright/spinwright/internal/probe/cores"
	"github.com/spinwright/spinwright/internal/probe/selfcheck"
	"github.com/spinwright/spinwright/internal/render"
	"github.com/spinwright/spinwright/internal/render/html"
	"github.com/spinwright/spinwright/internal/tune/host"
)

// A budget is a --time flag.
type budget struct{ d *time.Duration }

func (b budget) Type() string { return "duration" }

func (b budget) String() string {
	if *b.d == 0 {
		return "" // it depends on the machine
	}
	return b.d.String()
}

func (b budget) Set(text string) (err error) {
	if *b.d, err = time.ParseDuration(text); err != nil || *b.d <= 0 {
		return errors.New("want a positive time, such as 60s or 5m")
	}
	return nil
}

func timeFlag(cmd *cobra.Command, d *time.Duration, usage string) {
	cmd.Flags().Var(budget{d}, "time", usage)
}

func (a *app) checkCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "check", Short: "Test that the primitives are correct on this hardware", Args: cobra.NoArgs,
		Example: "  probe check\n  probe check --time 10m --format json",
	}
	format, limit := formatFlag(cmd), 15*time.Second
	timeFlag(cmd, &limit, "how long to test")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		ctx, stop := interruptible(cmd)
		defer stop()
		progress, erase := a.progress(limit)
		report := selfcheck.Run(ctx, host.Detect(), limit, progress)
		erase()
		err := showOrJSON(a, *format, report, showCheck)
		switch failed := report.Count(selfcheck.Failed); {
		case failed > 0:
			return exit(exitFailed, fmt.Sprintf("%d tests failed: do not rely on Spinwright on this machine", failed))
		case ctx.Err() != nil:
			return exit(exitInconclusive, "interrupted before the end")
		}
		return err
	}
	return cmd
}

func (a *app) coresCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "cores", Short: "Measure how long a cache line takes between each pair of cores", Args: cobra.NoArgs,
		Example: "  probe cores --format html > cores.html",
	}
	format, limit := formatFlag(cmd, "html"), 20*time.Second
	timeFlag(cmd, &limit, "the most time to take; pairs are sampled to fit")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		ctx, stop := interruptible(cmd)
		defer stop()
		progress, erase := a.progress(limit)
		res, err := cores.Measure(ctx, host.Detect(), limit, progress)
		erase()
		if err != nil {
			return exitError{exitInconclusive, err}
		}
		if *format == "html" {
			return a.print(html.Cores(res))
		}
		return showOrJSON(a, *format, res, (*render.Doc).Cores)
	}
	return cmd
}

// showCheck shows the tests of the primitives.
func showCheck(d *render.Doc, r *selfcheck.Report) {
	d.Heading(render.MachineLine(r.Machine))
	d.Gap()
	count := func(c selfcheck.Count) string { return fmt.Sprintf("%d/%d", c.Seen, c.Trials) }
	rows := [][]string{{"test", "of", "faults with", "faults without", "result"}}
	for _, row := range r.Rows {
		result := row.Result
		if row.Note != "" {
			result += " (" + row.Note + ")"
		}
		rows = append(rows, []string{row.Test, row.Subject, count(row.With), count(row.Control), result})
	}
	d.Table(rows)
	d.Gap()
	d.Line(fmt.Sprintf("Passed: %d. Failures: %d. Not exercised: %d, because even the control without the protection showed no fault.",
		r.Count(selfcheck.Passed), r.Count(selfcheck.Failed), r.Count(selfcheck.NotExercised)))
}
