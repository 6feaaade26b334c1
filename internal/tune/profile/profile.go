// Package profile reads and merges the files that carry settings from probe to the library.
package profile

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/spinwright/spinwright/internal/sys/textin"
	"github.com/spinwright/spinwright/internal/tune/host"
	"github.com/spinwright/spinwright/internal/tune/knobs"
)

const (
	version = 1
	// MaxSize is the limit on a profile, in bytes.
	MaxSize = 4 << 20
)

// A Profile has the settings for each CPU model of a fleet.
type Profile struct {
	Version int     `json:"version"`
	Entries []Entry `json:"entries"`
}

// An Entry has one model's settings. Those that it leaves out keep their defaults.
type Entry struct {
	host.Model
	Settings map[string]string `json:"settings"`
}

// Parse reads a profile and checks all of it.
func Parse(data []byte) (*Profile, error) {
	if len(data) > MaxSize {
		return nil, fmt.Errorf("the profile is larger than the limit of %d MiB", MaxSize>>20)
	}
	data, err := io.ReadAll(textin.UTF8(bytes.NewReader(data)))
	if err != nil {
		return nil, fmt.Errorf("damaged profile: %w", err)
	}
	if bytes.IndexByte(data, 0) >= 0 {
		return nil, fmt.Errorf("damaged profile: %w", textin.ErrZeroBytes)
	}
	var head struct {
		Version int `json:"version"`
	}
	if err := json.Unmarshal(data, &head); err != nil {
		if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
			return nil, fmt.Errorf("damaged profile: line %d: %w", 1+bytes.Count(data[:syntax.Offset], []byte("\n")), err)
		}
		return nil, fmt.Errorf("not a profile: %w", err)
	}
	if head.Version > version {
		return nil, fmt.Errorf("the profile has version %d, which is newer than the %d that this Spinwright reads", head.Version, version)
	}
	if head.Version != version {
		return nil, errors.New(`not a profile: it has no valid "version"`)
	}
	p := new(Profile)
	dec := json.NewDecoder(bytes.NewReader(data))
	dec.DisallowUnknownFields() // a merge would drop them
	if err := dec.Decode(p); err != nil {
		return nil, fmt.Errorf("damaged profile: %w", err)
	}
	seen := map[host.Model]bool{}
	for i, e := range p.Entries {
		if e.Arch == "" || e.CPU == "" || seen[e.Model] {
			return nil, fmt.Errorf(`damaged profile: entry %d needs an "arch" and a "cpu" of its own`, i+1)
		}
		seen[e.Model] = true
		for _, key := range slices.Sorted(maps.Keys(e.Settings)) {
			if err := new(knobs.Values).Set(key, e.Settings[key]); err != nil && !errors.Is(err, knobs.ErrUnsupported) {
				return nil, fmt.Errorf("damaged profile: entry %d: %q=%q: %w", i+1, key, e.Settings[key], err)
			}
		}
	}
	return p, nil
}

// Find returns the entry that applies to a model, or nil.
func (p *Profile) Find(m host.Model) *Entry { return cmp.Or(p.own(m), p.inherited(m)) }

// own returns the entry under a model's name, or nil. An exact match wins over one
// that differs in white space, as a name that was copied from another tool may.
func (p *Profile) own(m host.Model) *Entry {
	return cmp.Or(
		p.first(func(stored host.Model) bool { return stored == m }),
		p.first(func(stored host.Model) bool { return withoutSpace(stored) == withoutSpace(m) }))
}

func (p *Profile) first(matches func(stored host.Model) bool) *Entry {
	if i := slices.IndexFunc(p.Entries, func(e Entry) bool { return matches(e.Model) }); i >= 0 {
		return &p.Entries[i]
	}
	return nil
}

func withoutSpace(m host.Model) host.Model {
	strip := func(s string) string { return strings.Join(strings.Fields(s), "") }
	return host.Model{Arch: strip(m.Arch), CPU: strip(m.CPU), ID: strip(m.ID)}
}

// Merge puts e's settings into the entry for its model. An empty value removes a setting.
func (p *Profile) Merge(e Entry) {
	if p.own(e.Model) == nil {
		// The new entry hides an inherited one, so it starts with those settings.
		// That one stays, since other models may share it.
		fresh := Entry{Model: e.Model}
		if inherited := p.inherited(e.Model); inherited != nil {
			fresh.Settings = maps.Clone(inherited.Settings)
		}
		p.Entries = append(p.Entries, fresh)
	}
	into := p.own(e.Model)
	if into.Settings == nil {
		into.Settings = map[string]string{}
	}
	maps.Copy(into.Settings, e.Settings)
	maps.DeleteFunc(into.Settings, func(_, value string) bool { return value == "" })
}
