package shard

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spinwright/spinwright/internal/gate/benchin"
	"github.com/spinwright/spinwright/internal/gate/compare"
	"github.com/spinwright/spinwright/internal/notice"
	"github.com/spinwright/spinwright/internal/sys/textin"
)

// version is the file format's.
const version = 1

// A storedRun is a Run as JSON. Notices are stored as text, and samples in Go's benchmark format.
type storedRun struct {
	Format      int            `json:"format"`
	Shard       Shard          `json:"shard"`
	Subject     Subject        `json:"subject"`
	Rules       compare.Rules  `json:"rules"`
	Seed        int            `json:"seed"`
	Remarks     []string       `json:"remarks,omitempty"`
	Warnings    []string       `json:"warnings,omitempty"`
	Settle      []string       `json:"settle,omitempty"`
	Interrupted bool           `json:"interrupted,omitempty"`
	Growth      []storedGrowth `json:"growth,omitempty"`
	Benchmarks  []storedRecord `json:"benchmarks"`
}

type storedGrowth struct {
	Package   string           `json:"package"`
	Name      string           `json:"name"`
	Unit      string           `json:"unit"`
	Functions []compare.Growth `json:"functions"`
}

type storedRecord struct {
	Package       string          `json:"package"`
	Name          string          `json:"name"`
	Results       []string        `json:"results"`
	Untouched     bool            `json:"untouched,omitempty"`
	RunsChange    bool            `json:"runs_change,omitempty"`
	SourceChanged bool            `json:"source_changed,omitempty"`
	Problem       compare.Problem `json:"problem,omitempty"`
	Note          string          `json:"note,omitempty"`
	SeemsSlower   bool            `json:"seems_slower,omitempty"`
	Method        []string        `json:"method,omitempty"`
	Counts        compare.Counts  `json:"counts,omitzero"`
	Rounds        []storedRound   `json:"rounds,omitempty"`
}

type storedRound struct {
	Layout  int    `json:"layout"`
	Old     string `json:"old,omitempty"`
	New     string `json:"new,omitempty"`
	Control string `json:"control,omitempty"`
}

// FileName is that of a shard's file. Those of one comparison can share a folder.
func (s *Shard) FileName() string { return fmt.Sprintf("shard-%d-of-%d.json", s.Index, s.Of) }

// Encode returns a run's file, given the words for its notices.
func (r *Run) Encode(word func(notice.Notice) string) ([]byte, error) {
	words := func(all []notice.Notice) (texts []string) {
		for _, n := range all {
			texts = append(texts, word(n))
		}
		return texts
	}
	text := func(s *benchin.Sample) string {
		if s == nil {
			return ""
		}
		return string(benchin.Format([]*benchin.Sample{s}))
	}
	out := storedRun{version, r.Shard, r.Subject, r.Rules, r.Seed, words(r.Remarks), words(r.Warnings), r.Settle, r.Interrupted, nil, nil}
	for key, functions := range r.Growth {
		out.Growth = append(out.Growth, storedGrowth{key.Package, key.Name, key.Unit, functions})
	}
	for _, b := range r.Records {
		stored := storedRecord{
			Package: b.Package, Name: b.Name, Results: b.Results, Method: words(b.Method), Counts: b.Counts,
			Untouched: b.Untouched, RunsChange: b.RunsChange, SourceChanged: b.SourceChanged,
		}
		if t := b.Trouble; t != nil {
			stored.Problem, stored.Note, stored.SeemsSlower = t.Problem, word(t.Note), t.SeemsSlower
		}
		for _, round := range b.Rounds {
			stored.Rounds = append(stored.Rounds, storedRound{round.Layout, text(round.Old), text(round.New), text(round.Control)})
		}
		out.Benchmarks = append(out.Benchmarks, stored)
	}
	return json.MarshalIndent(out, "", " ")
}

func worded(texts ...string) (all []notice.Notice) {
	for _, text := range texts {
		all = append(all, notice.Notice{Kind: notice.Worded, Detail: text})
	}
	return all
}

func decode(in io.Reader) (*Run, error) {
	const limit = 256 << 20 // a day of samples
	var stored storedRun
	err := json.NewDecoder(io.LimitReader(textin.UTF8(in), limit)).Decode(&stored)
	switch {
	case stored.Format > version:
		return nil, fmt.Errorf("its format is %d, and this probe reads up to %d; use a newer one", stored.Format, version)
	case err != nil:
		return nil, fmt.Errorf("it is not a whole shard of at most 256 MiB: %w", err)
	case stored.Format < 1 || !stored.Shard.valid():
		return nil, errors.New("it is not a shard")
	}
	r := &Run{
		Shard: stored.Shard, Subject: stored.Subject, Rules: stored.Rules, Seed: stored.Seed, Growth: map[benchin.Key][]compare.Growth{},
		Remarks: worded(stored.Remarks...), Warnings: worded(stored.Warnings...), Settle: stored.Settle, Interrupted: stored.Interrupted,
	}
	for _, g := range stored.Growth {
		r.Growth[benchin.Key{Package: g.Package, Name: g.Name, Unit: g.Unit}] = g.Functions
	}
	for _, b := range stored.Benchmarks {
		record, err := b.record()
		if err != nil {
			return nil, fmt.Errorf("%s: %w", b.Name, err)
		}
		r.Records = append(r.Records, record)
	}
	return r, nil
}

func (b storedRecord) record() (r compare.Record, err error) {
	r = compare.Record{Results: b.Results, Method: worded(b.Method...), Counts: b.Counts, Untouched: b.Untouched, RunsChange: b.RunsChange, SourceChanged: b.SourceChanged}
	r.Package, r.Name = b.Package, b.Name
	if b.Problem != "" {
		r.Trouble = &compare.Trouble{Problem: b.Problem, Note: worded(b.Note)[0], SeemsSlower: b.SeemsSlower}
	}
	if c := b.Counts; len(c.Old) != len(c.New) || slices.ContainsFunc(slices.Concat(c.Old, c.New), func(n float64) bool { return n <= 0 }) {
		return r, errors.New("its counts are damaged")
	}
	sample := func(text string) *benchin.Sample {
		if text == "" {
			return nil
		}
		s, readErr := benchin.ReadSample(text, b.Package, b.Results)
		err = cmp.Or(err, readErr)
		return s
	}
	for _, round := range b.Rounds {
		r.Rounds = append(r.Rounds, compare.Round{Layout: round.Layout, Old: sample(round.Old), New: sample(round.New), Control: sample(round.Control)})
	}
	return r, err
}

// Merge joins the shards in some folders. It refuses unless they are all those of one comparison.
func Merge(dirs []string) (*Run, error) {
	var runs []*Run
	var names []string
	for _, dir := range dirs {
		entries, err := os.ReadDir(dir)
		if err != nil {
			return nil, fmt.Errorf("a shard is missing: %w", err)
		}
		before := len(runs)
		for _, entry := range entries {
			if name := entry.Name(); strings.HasPrefix(name, "shard-") && strings.HasSuffix(name, ".json") {
				r, err := read(filepath.Join(dir, name))
				if err != nil {
					return nil, err
				}
				runs, names = append(runs, r), append(names, filepath.Join(dir, name))
			}
		}
		if len(runs) == before {
			return nil, fmt.Errorf("a shard is missing: %s has none; probe ab --shard I/N --output DIR writes one", dir)
		}
	}
	return merge(runs, names)
}

func read(path string) (*Run, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	r, err := decode(file)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return r, nil
}
