package compare

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/perf/benchunit"

	"github.com/spinwright/spinwright/internal/gate/benchin"
	"github.com/spinwright/spinwright/internal/notice"
	"github.com/spinwright/spinwright/internal/stats"
)

// Rules say what counts as a regression, in the user's words.
type Rules struct {
	Thresholds []string `json:"thresholds"` // each is [REGEXP][:UNIT]=PERCENT, or only PERCENT
	Ignore     []string `json:"ignore"`
	AnyMachine bool     `json:"any_machine"`
	// Strict makes the outcome inconclusive if a regression is not ruled out in some row, or any benchmark was not compared.
	Strict bool `json:"strict"`
}

// Options are Rules that have been parsed. The zero value is the default.
type Options struct {
	Rules
	// SpeedOnly ignores the rows of memory, as if --ignore had named them.
	SpeedOnly bool

	thresholds []threshold
	ignore     []*regexp.Regexp
}

// A threshold's selector is read in two ways, since a colon is also at home in a name and in a pattern.
type threshold struct {
	fraction float64
	general  bool           // it has no selector
	names    *regexp.Regexp // the whole selector, or nil if that is no pattern
	unit     string         // what follows its last colon, or all of it
	ofUnit   *regexp.Regexp // what is before that colon, or nil if that is no pattern
}

// Parse returns the options.
func (r Rules) Parse() (Options, error) {
	o := Options{Rules: r}
	for _, text := range r.Thresholds {
		t, err := parseThreshold(text)
		if err != nil {
			return o, fmt.Errorf("threshold %q: %w", text, err)
		}
		o.thresholds = append(o.thresholds, t)
	}
	for _, text := range r.Ignore {
		re, err := regexp.Compile(text)
		if err != nil {
			return o, fmt.Errorf("ignore %q: %w", text, err)
		}
		o.ignore = append(o.ignore, re)
	}
	return o, nil
}

func parseThreshold(text string) (threshold, error) {
	at := strings.LastIndexByte(text, '=') // names have '=' in them too
	number, isPercent := strings.CutSuffix(strings.TrimSpace(text[at+1:]), "%")
	percent, err := strconv.ParseFloat(strings.TrimSpace(number), 64)
	if !isPercent || err != nil || !(percent >= 0 && percent <= 1e6) {
		return threshold{}, errors.New("want a percentage such as 5%, or REGEXP=20%, or REGEXP:UNIT=1%")
	}
	t := threshold{fraction: percent / 100, general: at < 0}
	if t.general {
		return t, nil
	}
	selector := text[:at]
	colon := strings.LastIndexByte(selector, ':')
	_, t.unit = benchunit.Tidy(1, selector[colon+1:]) // ns/op is sec/op
	t.ofUnit, _ = regexp.Compile(selector[:max(0, colon)])
	if t.names, err = regexp.Compile(selector); err != nil && (colon < 0 || t.ofUnit == nil) {
		return t, err
	}
	return t, nil
}

func (t threshold) selectsByUnit(name, unit string) bool {
	return t.unit == unit && t.ofUnit != nil && matches(t.ofUnit, name)
}

func (t threshold) selects(name, unit string) bool {
	return t.names != nil && matches(t.names, name) || t.selectsByUnit(name, unit)
}

// matches tries a name as it is printed, and as it is written in Go.
func matches(re *regexp.Regexp, name string) bool {
	bare := strings.TrimSuffix(name, benchin.ProcsSuffix(name))
	if strings.Contains(re.String(), "Benchmark") && (re.MatchString("Benchmark"+name) || re.MatchString("Benchmark"+bare)) {
		return true
	}
	return re.MatchString(name) || re.MatchString(bare)
}

// threshold returns the last that selects a row, or else the last general one. It says if that names the row's unit.
func (o Options) threshold(name, unit string) (fraction float64, byUnit bool) {
	fraction, specific := stats.Margin, false
	for _, t := range o.thresholds {
		if t.general && !specific || t.selects(name, unit) {
			fraction, specific, byUnit = t.fraction, !t.general, t.selectsByUnit(name, unit)
		}
	}
	return fraction, byUnit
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

// units returns those that a row's benchmark may have. One that was not measured has only a row of time to show.
func (r *Row) units() []string {
	if r.OldSamples+r.NewSamples > 0 {
		return []string{r.Unit}
	}
	return []string{Time, Instructions, "B/s", "B/op", "allocs/op"}
}

// Unused reports the rules that match no row. Each is likely to be a mistake, which leaves the gate other than its user thinks.
func (o Options) Unused(rows []*Row) (remarks []notice.Notice) {
	for i, t := range o.thresholds {
		selected := func(r *Row) bool {
			return slices.ContainsFunc(r.units(), func(unit string) bool { return t.selects(r.Name, unit) })
		}
		if !t.general && !slices.ContainsFunc(rows, selected) {
			remarks = append(remarks, notice.Notice{Kind: notice.Unused, Name: "threshold", Detail: o.Thresholds[i]})
		}
	}
	for i, re := range o.ignore {
		if !slices.ContainsFunc(rows, func(r *Row) bool { return matches(re, r.Name) }) {
			remarks = append(remarks, notice.Notice{Kind: notice.Unused, Name: "ignore", Detail: o.Ignore[i]})
		}
	}
	return remarks
}

// Wider reports whether some row has a wider threshold than by the other options.
func (o Options) Wider(than Options, rows []*Row) bool {
	for _, r := range append([]*Row{{}}, rows...) { // the first stands for any benchmark that is yet to be written
		for _, unit := range r.units() {
			now, _ := o.threshold(r.Name, unit)
			if before, _ := than.threshold(r.Name, unit); now > before {
				return true
			}
		}
	}
	return false
}
