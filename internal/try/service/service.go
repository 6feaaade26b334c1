// Package service takes samples of a program by running the user's own load command on it.
package service

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"

	"golang.org/x/perf/benchfmt"

	"github.com/spinwright/spinwright/internal/gate/benchin"
	"github.com/spinwright/spinwright/internal/gate/child"
	"github.com/spinwright/spinwright/internal/gate/compare"
	"github.com/spinwright/spinwright/internal/gate/race"
)

// Name is that of the load's row, unless it prints benchmark lines.
const Name = "load"

// The Metric that is the command's own time, and the two directions.
const (
	Wall   = "wall"
	Higher = "higher"
	Lower  = "lower"
)

// A Load is a command, and how to judge it.
type Load struct {
	Command string // with {} for the program
	Metric  string // a regular expression, Wall, or "" for benchmark lines
	Better  string // of the regular expression's number; if it is "", the words beside that must tell

	pattern *regexp.Regexp
}

// Check must come before Run.
func (l *Load) Check() (err error) {
	isPattern := l.Metric != "" && l.Metric != Wall
	switch {
	case !strings.Contains(l.Command, "{}"):
		return errors.New("--run needs {} where the program goes, as in --run './load.sh {}'")
	case l.Better != "" && l.Better != Higher && l.Better != Lower:
		return fmt.Errorf("--better: want higher or lower, and got %q", l.Better)
	case l.Better != "" && !isPattern:
		return errors.New("--better goes with --metric REGEXP; a benchmark line takes a line such as \"Unit hits better=higher\"")
	case !isPattern:
		return nil
	}
	if l.pattern, err = regexp.Compile("(?m)" + l.Metric); err != nil {
		return fmt.Errorf("--metric: %w", err)
	}
	if l.pattern.NumSubexp() == 0 {
		return errors.New(`--metric needs brackets round the number, as in 'Requests/sec: +([0-9.]+)'`)
	}
	return nil
}

// Arguments returns the flags that give this load.
func (l *Load) Arguments() []string {
	words := []string{"--run", l.Command}
	if l.Metric != "" {
		words = append(words, "--metric", l.Metric)
	}
	if l.Better != "" {
		words = append(words, "--better", l.Better)
	}
	return words
}

var needsQuotes = regexp.MustCompile(`[^\w/.+-]`)

// Start runs the command in a folder, on one binary. An error has the end of its output.
func (l *Load) Start(ctx context.Context, dir, binary string, env ...string) (output *child.Transcript, took time.Duration, err error) {
	if needsQuotes.MatchString(binary) {
		binary = "'" + strings.ReplaceAll(binary, "'", `'\''`) + "'"
	}
	output = new(child.Transcript)
	if took, err = child.Shell(ctx, dir, env, strings.ReplaceAll(l.Command, "{}", binary), output); err != nil && ctx.Err() == nil {
		err = fmt.Errorf("the command failed: %w%s", err, output.Excerpt())
	}
	return output, took, err
}

// Read makes a sample of what a run printed.
func (l *Load) Read(output *child.Transcript, took time.Duration, pkg string) (*benchin.Sample, error) {
	value := benchfmt.Value{Value: took.Seconds(), Unit: compare.Time}
	units := benchfmt.UnitMetadataMap{}
	switch l.Metric {
	case "":
		s, err := benchin.ReadSample(output.String(), pkg, nil)
		if errors.Is(err, benchin.ErrNoResults) {
			err = errors.New("the command printed no benchmark line; give --metric REGEXP for a number that it prints, or --metric wall for its own time" + output.Excerpt())
		}
		return s, err
	case Wall:
	default:
		number, better, err := l.find(output.String())
		if err != nil {
			return nil, errors.New(err.Error() + output.Excerpt())
		}
		value = benchfmt.Value{Value: number, Unit: "metric"}
		key := benchfmt.UnitMetadataKey{Unit: value.Unit, Key: "better"}
		units[key] = &benchfmt.UnitMetadata{UnitMetadataKey: key, OrigUnit: value.Unit, Value: better}
	}
	result := &benchfmt.Result{Config: []benchfmt.Config{{Key: "pkg", Value: []byte(pkg), File: true}}, Name: benchfmt.Name(Name), Iters: 1, Values: []benchfmt.Value{value}}
	return &benchin.Sample{Results: []*benchfmt.Result{result}, Units: units}, nil
}

var thousands = regexp.MustCompile(`^\d{1,3}(,\d{3})+(\.\d+)?$`)

// find takes the last match, since a tool prints its progress before its total.
func (l *Load) find(output string) (number float64, better string, err error) {
	matches := l.pattern.FindAllStringSubmatch(strings.ReplaceAll(output, "\r", "\n"), -1)
	if len(matches) == 0 {
		return 0, "", fmt.Errorf("the command printed nothing that --metric %s matches", l.Metric)
	}
	whole, text := matches[len(matches)-1][0], strings.TrimSpace(matches[len(matches)-1][1])
	direction := compare.Direction(strings.Replace(whole, text, " ", 1))
	if thousands.MatchString(text) {
		text = strings.ReplaceAll(text, ",", "")
	}
	if number, err = strconv.ParseFloat(text, 64); err != nil {
		var d time.Duration
		d, err = time.ParseDuration(text)
		number, direction = d.Seconds(), -1
	}
	if err != nil || math.IsNaN(number) || math.IsInf(number, 0) {
		return 0, "", fmt.Errorf("--metric captured %q, which is neither a number nor a time such as 1.5ms", text)
	}
	if better = cmp.Or(l.Better, map[int]string{+1: Higher, -1: Lower}[direction]); better == "" {
		return 0, "", fmt.Errorf("%q does not say which is better; give --better higher or --better lower", whole)
	}
	return number, better, nil
}

// A Rig runs the load on the binaries of one program.
type Rig struct {
	race.Binaries
	Load *Load
}

// Take runs it once.
func (r Rig) Take(ctx context.Context, request race.Request) (*benchin.Sample, error) {
	output, took, err := r.Load.Start(ctx, r.Dir, r.Pair(request.Package).Sides[request.Side].Binary(request.Layout))
	if err != nil {
		return nil, err
	}
	return r.Load.Read(output, took, request.Package)
}
