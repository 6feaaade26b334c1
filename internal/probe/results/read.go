package results

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/perf/benchfmt"

	"github.com/spinwright/spinwright/internal/gate/benchin"
	"github.com/spinwright/spinwright/internal/probe/harness"
)

// The limits on a file. Every pair of a question's variants is compared.
const (
	maxVariants = 1000
	maxMeasure  = 1e18 // 30 years of nanoseconds; sums and ratios of such numbers stay finite
)

// A reader is the state of Read.
type reader struct {
	runs     []*Run
	run      *Run
	version  int // of the run's format
	question *Question
	cells    map[harness.Cell]*Cell // the question's
	variants map[string]bool        // the question's
	round    int                    // -1 before the question's first
}

// Read parses what Bytes wrote. Several runs may follow one another in one input.
func Read(name string, in io.Reader) ([]*Run, error) {
	r := new(reader)
	warnings, err := benchin.Read(name, in, benchin.Handler{Config: r.config, Result: r.result})
	if err == nil && len(warnings.Unreadable) > 0 {
		err = errors.New(warnings.Unreadable[0]) // a lost sample could pair the wrong rounds
	}
	return r.runs, err
}

func (r *reader) config(key, value string) error {
	var err error
	switch {
	case key == "probe-format":
		version, err := strconv.Atoi(value)
		if err != nil || version < 1 || version > formatVersion {
			return fmt.Errorf("result format %q is newer than the %d that this probe reads, or damaged", value, formatVersion)
		}
		r.run, r.version, r.question = new(Run), version, nil
		r.runs = append(r.runs, r.run)
	case r.run == nil:
	case key == "question" && value != "":
		r.startQuestion(value)
	case r.question != nil:
		err = r.questionConfig(key, value)
	case value != "unknown":
		err = r.runConfig(key, value)
	}
	if err != nil {
		return fmt.Errorf("bad value %q for %s", value, key)
	}
	return nil
}

func (r *reader) runConfig(key, value string) error {
	fields := append(r.run.header(), r.run.optionalHeader()...)
	i := slices.IndexFunc(fields, func(f field) bool { return f.key == key })
	if i < 0 {
		return nil
	}
	return fields[i].set(value)
}

func (r *reader) startQuestion(name string) {
	r.question = &Question{Name: name}
	r.run.Questions = append(r.run.Questions, r.question)
	r.cells, r.variants, r.round = map[harness.Cell]*Cell{}, map[string]bool{}, -1
}

func (r *reader) questionConfig(key, value string) (err error) {
	q := r.question
	switch key {
	case "references":
		if value != "none" {
			q.References = strings.Fields(value)
		}
	case "# setting":
		q.Setting = value
	case "# round":
		r.round, err = strconv.Atoi(value)
	case "# delay-ns":
		q.DelayNs, err = parseDelays(value)
	case "# left-out", "# no-sample", "# searched":
		_, cell, err := parseName(benchfmt.Name("Cell/" + value))
		if err != nil {
			return err
		}
		if key == "# left-out" {
			q.LeftOut = append(q.LeftOut, cell)
		} else if c := r.cell(cell); key == "# searched" {
			c.Searched = true
		}
	}
	return err
}

func parseDelays(text string) (map[string]float64, error) {
	delays := map[string]float64{}
	for field := range strings.FieldsSeq(text) {
		name, value, _ := strings.Cut(field, "=")
		ns, err := strconv.ParseFloat(value, 64)
		if err != nil || !plausible(ns) {
			return nil, strconv.ErrRange
		}
		delays[name] = ns
	}
	return delays, nil
}

func plausible(v float64) bool { return v == 0 || v > 1/maxMeasure && v < maxMeasure }

func (r *reader) cell(key harness.Cell) *Cell {
	if r.cells[key] == nil {
		r.cells[key] = &Cell{Cell: key}
		r.question.Cells = append(r.question.Cells, r.cells[key])
	}
	return r.cells[key]
}

func (r *reader) result(_ string, res *benchfmt.Result) error {
	if r.question == nil {
		return errors.New(`these results are not probe's: no "probe-format" and "question" lines come before them (for go test's, use probe compare)`)
	}
	variant, key, err := parseName(res.Name)
	if err != nil {
		return err
	}
	if variant == "" {
		return errors.New("a benchmark's name lacks its variant")
	}
	r.variants[variant] = true
	if len(r.variants) > maxVariants {
		return fmt.Errorf("a question has more than the limit of %d variants", maxVariants)
	}
	sample, err := parseSample(res)
	if err != nil {
		return err
	}
	c := r.cell(key)
	next := 0 // the first round that this variant may have
	if s := c.Find(variant); s != nil {
		next = s.Samples[len(s.Samples)-1].Round + 1
	}
	sample.Round = r.round
	if r.version == 1 {
		// It has no "# round" lines: the kth result of each variant in a cell is from round k.
		sample.Round = next
	}
	if sample.Round < next {
		return errors.New(`this result is not in a new round: a "# round" line is missing, or the lines were reordered`)
	}
	c.Add(variant, sample)
	return nil
}

func parseSample(res *benchfmt.Result) (Sample, error) {
	var sample Sample
	sample.Ops = uint64(res.Iters)
	for _, v := range res.Values {
		if v.OrigUnit != "" {
			v.Value, v.Unit = v.OrigValue, v.OrigUnit
		}
		i := slices.Index(units[:], v.Unit)
		if i < 0 {
			continue
		}
		if !plausible(v.Value) {
			return sample, fmt.Errorf("%v %s is not a measurement", v.Value, v.Unit)
		}
		*measures(&sample)[i] = v.Value
	}
	if sample.NsPerOp == 0 {
		return sample, errors.New("the result has no positive ns/op")
	}
	return sample, nil
}

func parseName(name benchfmt.Name) (variant string, c harness.Cell, err error) {
	_, parts := name.Parts()
	for _, part := range parts {
		key, value, _ := strings.Cut(string(part[1:]), "=")
		switch {
		case part[0] == '-':
			c.CPUs, err = strconv.Atoi(key)
		case key == "variant":
			variant = value
		case key == "mode":
			c.Mode = value
		case key == "workers":
			c.Workers, err = strconv.Atoi(value)
		case key == "hold":
			c.Hold, err = time.ParseDuration(value)
		case key == "think":
			c.Think, err = time.ParseDuration(value)
		case key == "pin":
			c.Pin = value
		case key == "core":
			c.Core = value
		default:
			c.Extra = strings.TrimPrefix(c.Extra+string(part), "/")
		}
		if err != nil {
			return "", c, fmt.Errorf("bad %q in a benchmark's name", part)
		}
	}
	if c.Workers < 1 || c.CPUs < 1 {
		return "", c, errors.New("a benchmark's name lacks its workers or CPU count")
	}
	return variant, c, nil
}
