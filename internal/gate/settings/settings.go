// Package settings reads the file that holds a repository's flags for the gate.
package settings

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strconv"
	"time"

	"github.com/BurntSushi/toml"

	"github.com/spinwright/spinwright/internal/gate/compare"
	"github.com/spinwright/spinwright/internal/sys/textin"
)

// Name is the file's, at the repository's root.
const Name = ".probe.toml"

// The settings that are no flags.
const (
	Packages         = "packages"
	TestFlags        = "test-flags"       // those after the "--"
	IgnoredDeadlocks = "ignore-deadlocks" // for probe try, since "ignore" is the gate's
)

// Settings are the values of flags, by name, as they would be typed.
type Settings map[string][]string

// Read reads a file.
func Read(path string) (Settings, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	s, err := parse(file)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return s, nil
}

func parse(in io.Reader) (Settings, error) {
	const limit = 1 << 20
	text, err := io.ReadAll(io.LimitReader(textin.UTF8(in), limit+1))
	if err != nil || len(text) > limit {
		return nil, cmp.Or(err, errors.New("it is over the limit of 1 MiB"))
	}
	var raw map[string]toml.Primitive
	meta, err := toml.Decode(string(text), &raw)
	if err != nil {
		return nil, err
	}
	s := Settings{}
	for _, name := range slices.Sorted(maps.Keys(raw)) {
		var word string
		var number int64
		var yes bool
		var list []string
		switch value := raw[name]; {
		case meta.PrimitiveDecode(value, &word) == nil:
			s[name] = []string{word}
		case meta.PrimitiveDecode(value, &number) == nil:
			s[name] = []string{strconv.FormatInt(number, 10)}
		case meta.PrimitiveDecode(value, &yes) == nil:
			s[name] = []string{strconv.FormatBool(yes)}
		case meta.PrimitiveDecode(value, &list) == nil:
			s[name] = list
		default:
			return nil, fmt.Errorf("%s must be a string, a list of strings, a whole number, true or false", name)
		}
	}
	return s, nil
}

// one returns a setting's value, or a default.
func (s Settings) one(name, otherwise string) string {
	if values := s[name]; len(values) > 0 {
		return values[len(values)-1]
	}
	return otherwise
}

func (s Settings) packages() []string {
	if len(s[Packages]) == 0 {
		return []string{"./..."}
	}
	return s[Packages]
}

// DefaultTime is that of --time.
const DefaultTime = time.Minute

// Loosens names the settings that may let a regression pass which the earlier ones would have caught.
func (s Settings) Loosens(earlier Settings, rows []*compare.Row) (names []string) {
	thresholds := func(s Settings) compare.Options {
		o, _ := compare.Rules{Thresholds: s["threshold"]}.Parse()
		return o
	}
	budget := func(s Settings) time.Duration {
		d, _ := time.ParseDuration(s.one("time", DefaultTime.String()))
		return d
	}
	lacksSome := func(list, of []string) bool {
		return slices.ContainsFunc(of, func(item string) bool { return !slices.Contains(list, item) })
	}
	// It has left the value that covers most, or gone from one narrower value to another.
	narrowed := func(name, widest string) bool {
		return s.one(name, widest) != widest && s.one(name, widest) != earlier.one(name, widest)
	}
	for name, looser := range map[string]bool{
		"threshold":   thresholds(s).Wider(thresholds(earlier), rows),
		"ignore":      lacksSome(earlier["ignore"], s["ignore"]),
		"strict":      earlier.one("strict", "") == "true" && s.one("strict", "") != "true",
		"any-machine": narrowed("any-machine", "false"),
		"bench":       narrowed("bench", "."),
		"measure":     narrowed("measure", "both"),
		"time":        budget(s) < budget(earlier),
		"base":        earlier["base"] != nil && narrowed("base", ""),
		Packages:      lacksSome(s.packages(), earlier.packages()) && lacksSome(s.packages(), []string{"./..."}),
		TestFlags:     lacksSome(s[TestFlags], earlier[TestFlags]) || lacksSome(append(earlier[TestFlags], "-benchmem"), s[TestFlags]),
	} {
		if looser {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}
