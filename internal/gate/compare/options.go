package compare

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/spinwright/spinwright/internal/gate/benchin"
	"github.com/spinwright/spinwright/internal/stats"
)

// Options say what counts as a regression. The zero value is the default.
type Options struct {
	// Strict makes the outcome inconclusive if a regression is not ruled out in some row, or any benchmark was not compared.
	Strict bool
	// SpeedOnly ignores the rows of memory, as if --ignore had named them.
	SpeedOnly bool

	thresholds []threshold
	ignore     []*regexp.Regexp
	anyMachine bool
}

type threshold struct {
	rows     *regexp.Regexp // nil for all
	fraction float64
}

// NewOptions parses thresholds such as "5%" or "REGEXP=20%", and patterns to ignore.
func NewOptions(thresholds, ignore []string, anyMachine bool) (Options, error) {
	o := Options{anyMachine: anyMachine}
	for _, text := range thresholds {
		var t threshold
		at := strings.LastIndexByte(text, '=') // names have '=' in them too
		number, isPercent := strings.CutSuffix(strings.TrimSpace(text[at+1:]), "%")
		percent, err := strconv.ParseFloat(strings.TrimSpace(number), 64)
		if !isPercent || err != nil || !(percent >= 0 && percent <= 1e6) {
			return o, fmt.Errorf("threshold %q: want a percentage such as 5%%, or REGEXP=20%%", text)
		}
		if t.fraction = percent / 100; at >= 0 {
			if t.rows, err = regexp.Compile(text[:at]); err != nil {
				return o, fmt.Errorf("threshold %q: %w", text, err)
			}
		}
		o.thresholds = append(o.thresholds, t)
	}
	for _, text := range ignore {
		re, err := regexp.Compile(text)
		if err != nil {
			return o, fmt.Errorf("ignore %q: %w", text, err)
		}
		o.ignore = append(o.ignore, re)
	}
	return o, nil
}

// matches tries a name as it is printed, and as it is written in Go.
func matches(re *regexp.Regexp, name string) bool {
	bare := strings.TrimSuffix(name, benchin.ProcsSuffix(name))
	if strings.Contains(re.String(), "Benchmark") && (re.MatchString("Benchmark"+name) || re.MatchString("Benchmark"+bare)) {
		return true
	}
	return re.MatchString(name) || re.MatchString(bare)
}

// threshold returns the last threshold whose pattern matches, or else the last without one.
func (o Options) threshold(name string) float64 {
	fraction, specific := stats.Margin, false
	for _, t := range o.thresholds {
		if t.rows == nil && !specific || t.rows != nil && matches(t.rows, name) {
			fraction, specific = t.fraction, t.rows != nil
		}
	}
	return fraction
}

// Ignores reports whether a benchmark is never to fail the comparison.
func (o Options) Ignores(name string) bool {
	for _, re := range o.ignore {
		if matches(re, name) {
			return true
		}
	}
	return false
}
