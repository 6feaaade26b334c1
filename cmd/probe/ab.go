package main

import (
	"cmp"
	"errors"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/spinwright/spinwright/internal/gate/ab"
	"github.com/spinwright/spinwright/internal/gate/benchin"
	"github.com/spinwright/spinwright/internal/gate/settings"
	"github.com/spinwright/spinwright/internal/gate/shard"
	"github.com/spinwright/spinwright/internal/render"
	"github.com/spinwright/spinwright/internal/sys/file"
)

func (a *app) abCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "ab --base REF [PKG...] [-- GO TEST FLAGS]",
		Short: "Benchmark the working tree against its merge base, and fail on a regression",
		Long: "Ab builds the benchmarks of the working tree and of its merge base with REF. It times those that the change\n" +
			"can affect in pairs, and counts their instructions if valgrind is installed. It exits 1 if one regressed, 2 if\n" +
			"the change breaks one, and 3 if it cannot tell. The packages default to ./... and the repository is only read.",
		Example: "  probe ab --base origin/main\n  probe ab --base main ./codec --bench Encode --time 2m --explain -- -benchmem\n" +
			"  probe ab --base origin/main --shard 1/2 --output one\n  probe ab --merge one two",
	}
	g, o, f := newGate(cmd), ab.Options{Time: settings.DefaultTime}, cmd.Flags()
	measure := &choice{allowed: []string{string(ab.Time), string(ab.Instructions), string(ab.Both)}}
	var output string
	var merge []string
	f.StringVar(&o.Base, "base", "", "the branch or commit `REF` to compare with")
	f.StringVar(&o.Bench, "bench", ".", "run the benchmarks that match `REGEXP`, as go test does")
	f.Var(measure, "measure", "what decides; both if valgrind is installed, and otherwise time")
	complete(cmd, "measure", measure.allowed...)
	f.IntVar(&o.Seed, "seed", 0, "repeat the layouts and the order of an earlier run, which printed `N`")
	f.Var(&o.Shard, "shard", "run one share of the benchmarks, and keep it in --output for --merge")
	f.StringArrayVar(&merge, "merge", nil, "judge the shards in `DIR...` together, and run nothing")
	f.StringVar(&output, "output", "", "keep old.txt, new.txt and control.txt in `DIR`")
	f.BoolVar(&o.Explain, "explain", false, "list the functions and lines that grew most in each benchmark that regressed")
	timeFlag(cmd, &o.Time, "the most time for timing; building, counting and --explain come on top")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		stored, err := a.configure(cmd, g)
		if err != nil {
			return err
		}
		o.Packages, o.TestFlags = splitAtDash(cmd, args)
		switch {
		case merge != nil && (o.Shard.Of > 0 || o.TestFlags != nil):
			return errors.New("--merge runs nothing, so it does not go with --shard or with flags of go test")
		case merge != nil:
			return a.merge(cmd, g, append(merge, o.Packages...), output)
		case o.Base == "":
			return errors.New("ab needs --base, such as --base origin/main")
		case o.Seed < 0:
			return errors.New("--seed must be positive")
		}
		if len(o.Packages) == 0 {
			o.Packages = packagesFrom(filepath.Dir(g.config), stored[settings.Packages])
		}
		o.TestFlags = append(stored[settings.TestFlags], o.TestFlags...)
		if o.Compare, err = g.Parse(); err != nil {
			return err
		}
		o.Measure, o.Settings, o.GateFlags = ab.Measure(measure.value), g.config, g.arguments()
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
	if o.Dir, err = os.Getwd(); err == nil {
		err = prepare(output)
	}
	if err != nil {
		return err
	}
	ctx, stop := interruptible(cmd)
	defer stop()
	var erase func()
	o.Step, o.Progress, erase = a.narrate(o.Time)
	run, err := ab.Run(ctx, o)
	erase()
	if err != nil && ctx.Err() != nil {
		return exit(exitInconclusive, "interrupted before anything was measured")
	} else if err != nil {
		return err
	}
	err = keep(run, output)
	return errors.Join(a.pronounce(g, run.Judge(o.Compare)), err)
}

// merge judges by the shards' own rules, but for those that the user gives again.
func (a *app) merge(cmd *cobra.Command, g *gate, dirs []string, output string) error {
	run, err := shard.Merge(dirs)
	if err != nil {
		return err
	}
	rules, given := run.Rules, cmd.Flags().Changed
	if given("threshold") {
		rules.Thresholds = g.Thresholds
	}
	if given("ignore") {
		rules.Ignore = g.Ignore
	}
	if given("strict") {
		rules.Strict = g.Strict
	}
	o, err := rules.Parse()
	if err = cmp.Or(err, prepare(output)); err != nil {
		return err
	}
	err = keep(run, output)
	return errors.Join(a.pronounce(g, run.Judge(o)), err)
}

// prepare makes sure that a run can be kept in a folder, if there is one, before it is made.
func prepare(dir string) error {
	if dir == "" {
		return nil
	}
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return err
	}
	return file.Writable(filepath.Join(dir, "old.txt"))
}

func keep(run *shard.Run, dir string) (err error) {
	if dir == "" {
		return nil
	}
	samples := map[string][]*benchin.Sample{"old.txt": nil, "new.txt": nil, "control.txt": nil}
	for _, b := range run.Records {
		for _, r := range b.Rounds {
			for name, s := range map[string]*benchin.Sample{"old.txt": r.Old, "new.txt": r.New, "control.txt": r.Control} {
				if s != nil {
					samples[name] = append(samples[name], s)
				}
			}
		}
	}
	for name, all := range samples {
		err = errors.Join(err, file.Write(filepath.Join(dir, name), benchin.Format(all)))
	}
	if run.Of > 0 {
		data, encodeErr := run.Encode(render.Notice)
		if err = errors.Join(err, encodeErr); encodeErr == nil {
			err = errors.Join(err, file.Write(filepath.Join(dir, run.FileName()), data))
		}
	}
	return err
}
