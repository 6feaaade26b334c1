// Package tuning applies a profile that "probe run --profile" wrote.
//
// Use it to ship one binary to a fleet of different CPUs. For one machine, the
// SPINWRIGHT environment variable sets the same things without a rebuild, and
// without either, the defaults are meant to be good everywhere.
package tuning

import (
	"fmt"

	"github.com/spinwright/spinwright/internal/tune/host"
	"github.com/spinwright/spinwright/internal/tune/knobs"
	profiles "github.com/spinwright/spinwright/internal/tune/profile"
)

// Apply puts the profile's entry for this CPU model in force, in place of any
// earlier one, and reports whether there was one. SPINWRIGHT still wins. If there
// is no entry, or there is an error, nothing changes.
//
// It is safe while locks are in use. A log takes its settings when it is opened.
func Apply(profile []byte) (matched bool, err error) {
	p, err := profiles.Parse(profile)
	if err != nil {
		return false, fmt.Errorf("tuning: %w", err)
	}
	entry := p.Find(host.Identify())
	if entry == nil {
		return false, nil
	}
	values := knobs.Defaults()
	for key, value := range entry.Settings {
		if err := values.Set(key, value); err != nil {
			return false, fmt.Errorf("tuning: %s=%s: %w", key, value, err)
		}
	}
	knobs.UseProfile(values)
	return true, nil
}

// Current returns the settings in force, in SPINWRIGHT's syntax.
func Current() string { return knobs.String() }
