package main

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/spinwright/spinwright/internal/probe/harness"
	"github.com/spinwright/spinwright/internal/probe/runner"
	"github.com/spinwright/spinwright/internal/probe/verdict"
	"github.com/spinwright/spinwright/internal/probe/workload"
	"github.com/spinwright/spinwright/internal/sys/file"
	"github.com/spinwright/spinwright/internal/tune/host"
)

// A measurement is the flags of probe and probe run.
type measurement struct {
	runner.Options
	presentation
	output string
}

func (m *measurement) commonFlags(cmd *cobra.Command, limit time.Duration, usage string) {
	m.flags(cmd)
	m.Time = limit
	timeFlag(cmd, &m.Time, usage)
	cmd.Flags().StringVar(&m.output, "output", "", "save the samples to `FILE`, in Go's benchmark format")
}

func (a *app) rootCommand() *cobra.Command {
	m := &measurement{presentation: presentation{bare: true}}
	cmd := &cobra.Command{
		Use:   "probe",
		Short: "Measure which atomics, delays and locks win on this machine",
		Long: "With no command, probe detects the CPU, measures the core questions and prints the answers.\n\n" +
			"Exit codes: 0 fine, 1 a regression or a failed check, 2 bad usage or input, 3 nothing could be concluded.",
		Example: "  probe\n  probe --output results.txt --profile profile.json",
		Args: func(cmd *cobra.Command, args []string) error {
			if len(args) == 0 {
				return nil
			}
			var names []string
			for _, sub := range cmd.Commands() {
				names = append(names, sub.Name())
			}
			return fmt.Errorf("no command %q; want one of %s", args[0], strings.Join(names, ", "))
		},
		RunE: func(cmd *cobra.Command, _ []string) error { return a.measure(cmd, m, nil) },
	}
	m.commonFlags(cmd, 0, "how long to measure (from 54s on 2 CPUs to 2m40s on 96)")
	return cmd
}

func (a *app) runCommand() *cobra.Command {
	m := new(measurement)
	cmd := &cobra.Command{
		Use:   "run [QUESTION...]",
		Short: "Measure questions, by default the core ones",
		Long:  "Run measures questions; probe list names them. Values that you give are all measured.\nDefault ones are thinned to fit --time. Ctrl-C keeps what was measured.",
		Example: "  probe run spin --workers 1,2,64 --think 0,200ns --mode thread\n" +
			"  probe run pgspin --baseline ttas+loop --output results.txt",
		ValidArgsFunction: func(*cobra.Command, []string, string) ([]string, cobra.ShellCompDirective) {
			return workload.Names(), cobra.ShellCompDirectiveNoFileComp
		},
		RunE: func(cmd *cobra.Command, args []string) error { return a.measure(cmd, m, args) },
	}
	m.commonFlags(cmd, runner.DefaultTime, "how long to measure")
	f := cmd.Flags()
	f.IntSliceVar(&m.Workers, "workers", nil, "numbers of workers")
	f.DurationSliceVar(&m.Holds, "hold", nil, "work inside the critical section, such as 0,50ns")
	f.DurationSliceVar(&m.Thinks, "think", nil, "work between operations, such as 0,200ns")
	f.StringSliceVar(&m.Variants, "variants", nil, "measure only these variants")
	f.StringSliceVar(&m.Modes, "mode", nil, "what a worker is: goroutine, thread or process")
	f.IntSliceVar(&m.CPUs, "cpus", nil, "numbers of CPUs to run on")
	f.StringVar(&m.Pin, "pin", "", "place workers: near, compact or spread")
	complete(cmd, "mode", harness.Goroutine, harness.Thread, harness.Process)
	complete(cmd, "pin", host.Placements...)
	return cmd
}

// plan checks everything that can be checked before measuring.
func (m *measurement) plan(machine host.Machine, names []string) (*runner.Plan, error) {
	questions, err := workload.Select(names...)
	if err != nil {
		return nil, err
	}
	if m.output != "" {
		if filepath.Clean(m.output) == filepath.Clean(m.profile) {
			return nil, errors.New("--output and --profile name the same file")
		}
		if err := file.Writable(m.output); err != nil {
			return nil, err
		}
	}
	if err := m.checkProfile(); err != nil {
		return nil, err
	}
	m.Baseline, m.Confirm = m.baseline, m.profile != ""
	return runner.NewPlan(machine, m.Options, questions)
}

func (a *app) measure(cmd *cobra.Command, m *measurement, names []string) error {
	machine := host.Detect()
	m.Time = cmp.Or(m.Time, runner.BareTime(machine.CPUs))
	var erase func()
	m.Progress, erase = a.progress(m.Time)
	plan, err := m.plan(machine, names)
	if err != nil {
		return err
	}
	ctx, stop := interruptible(cmd)
	defer stop()
	run, err := plan.Run(ctx)
	erase()
	if err != nil {
		if _, wrong := errors.AsType[*harness.WrongError](err); wrong {
			return exitError{exitFailed, err}
		}
		return exitError{exitInconclusive, err}
	}
	if ctx.Err() != nil {
		a.warn("interrupted; keeping what was measured")
	}
	run.Version, run.Command = version(), a.commandLine()
	var saveErr error
	if m.output != "" && !run.Empty() {
		saveErr = file.Write(m.output, run.Bytes())
	}
	err = a.present(&m.presentation, []*verdict.Report{verdict.Judge(m.baseline, run)})
	if saveErr != nil {
		return saveErr
	}
	return err
}

func (a *app) commandLine() string {
	words := []string{"probe"}
	for _, arg := range a.args {
		if arg == "" || strings.ContainsAny(arg, " \t\n\"'") {
			arg = strconv.Quote(arg)
		}
		words = append(words, arg)
	}
	return strings.Join(words, " ")
}
