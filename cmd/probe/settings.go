package main

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/spinwright/spinwright/internal/gate/checkout"
	"github.com/spinwright/spinwright/internal/gate/compare"
	"github.com/spinwright/spinwright/internal/gate/paths"
	"github.com/spinwright/spinwright/internal/gate/settings"
)

// readSettings returns none if there is no file, unless the user named one. It notes their path in g.
func (a *app) readSettings(cmd *cobra.Command, g *gate) (settings.Settings, error) {
	named := g.config != ""
	if !named {
		// Outside a repository, it is in the current folder.
		g.config = filepath.Join(checkout.Root(cmd.Context(), "."), settings.Name)
	}
	all, err := settings.Read(g.config)
	if errors.Is(err, fs.ErrNotExist) && !named {
		return nil, nil
	}
	known := a.settingNames()
	for _, name := range slices.Sorted(maps.Keys(all)) {
		if !slices.Contains(known, name) {
			return nil, fmt.Errorf("%s: there is no setting %q; they are %s", g.config, name, strings.Join(known, ", "))
		}
	}
	return all, err
}

// configure gives each flag that the user did not give its value from the settings, and returns those.
func (a *app) configure(cmd *cobra.Command, g *gate) (settings.Settings, error) {
	all, err := a.readSettings(cmd, g)
	if err != nil {
		return nil, err
	}
	for _, name := range slices.Sorted(maps.Keys(all)) {
		if flag := cmd.Flags().Lookup(name); flag != nil && !flag.Changed {
			if err := set(flag, all[name], filepath.Dir(g.config)); err != nil {
				return nil, fmt.Errorf("%s: %s: %w", g.config, name, err)
			}
		}
	}
	if _, err := (compare.Rules{Thresholds: all["threshold"], Ignore: all["ignore"]}).Parse(); err != nil {
		return nil, fmt.Errorf("%s: %w", g.config, err)
	}
	return all, nil
}

// settingNames are those of ab's flags, but for the ones that differ from job to job.
func (a *app) settingNames() []string {
	names := []string{settings.Packages, settings.TestFlags, settings.IgnoredDeadlocks}
	a.abCommand().Flags().VisitAll(func(f *pflag.Flag) {
		if !slices.Contains([]string{"config", "merge", "shard"}, f.Name) {
			names = append(names, f.Name)
		}
	})
	slices.Sort(names)
	return names
}

// set leaves the flag unchanged in pflag's eyes, so Changed still tells what the user typed.
func set(flag *pflag.Flag, values []string, dir string) error {
	if _, isList := flag.Value.(pflag.SliceValue); !isList && len(values) != 1 {
		return errors.New("it takes one value")
	}
	for _, value := range values {
		if flag.Name == "output" {
			value = paths.From(dir, value)
		}
		if err := flag.Value.Set(value); err != nil {
			return err
		}
	}
	return nil
}

// packagesFrom makes the paths among some patterns lead where they would from dir.
func packagesFrom(dir string, patterns []string) (moved []string) {
	for _, pattern := range patterns {
		if pattern == "." || strings.HasPrefix(pattern, "./") || strings.HasPrefix(pattern, "../") {
			pattern = filepath.Join(paths.Real(dir), pattern)
		}
		moved = append(moved, pattern)
	}
	return moved
}
