package main

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"regexp"

	"github.com/spf13/cobra"

	"github.com/spinwright/spinwright/internal/gate/settings"
	"github.com/spinwright/spinwright/internal/try/hunt"
)

// deadlockFlags adds those of probe try --deadlocks. It returns what reads them, which gives nil without that flag.
func (a *app) deadlockFlags(cmd *cobra.Command, g *gate) func() (*hunt.Rules, error) {
	f, rules := cmd.Flags(), new(hunt.Rules)
	wanted := f.Bool("deadlocks", false, "swap every lock, and run the tests to find what is stuck, and what could be")
	f.IntVar(&rules.Shakes, "shake", 0, "with --deadlocks, run the tests `N` more times with delays at random; the default is to do so for --time")
	f.IntVar(&rules.Seed, "seed", 0, "with --deadlocks, repeat the delays of an earlier run, which printed `N`")
	ignore := f.StringArray("ignore", nil, "with --deadlocks, silence the reports whose text matches `REGEXP`; may be repeated")
	f.StringVar(&g.config, "config", "", "with --deadlocks, take more of those from `FILE`, and not from "+settings.Name+" at the repository's root")
	return func() (*hunt.Rules, error) {
		for _, name := range []string{"shake", "seed", "ignore", "config"} {
			if f.Changed(name) && !*wanted {
				return nil, fmt.Errorf("--%s needs --deadlocks", name)
			}
		}
		switch {
		case !*wanted:
			return nil, nil
		case rules.Shakes < 0:
			return nil, errors.New("--shake cannot be negative")
		case !f.Changed("shake"):
			rules.Shakes = hunt.ByTime
		}
		if rules.Strict = g.Strict; !f.Changed("seed") {
			rules.Seed = 1 + rand.IntN(1<<30)
		}
		stored, err := a.readSettings(cmd, g)
		if err != nil {
			return nil, err
		}
		for i, text := range append(*ignore, stored[settings.IgnoredDeadlocks]...) {
			source := "--ignore"
			if i >= len(*ignore) {
				source = g.config + ": " + settings.IgnoredDeadlocks
			}
			rule, err := regexp.Compile(text)
			if err == nil && rule.MatchString("") {
				err = fmt.Errorf("%#q would silence every report", text)
			}
			if err != nil {
				return nil, fmt.Errorf("%s: %w", source, err)
			}
			rules.Ignore = append(rules.Ignore, rule)
		}
		return rules, nil
	}
}
