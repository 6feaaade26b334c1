package main

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/spinwright/spinwright/internal/render"
)

// farNs parts CPUs that share a cache from those that do not.
const farNs = 60

// mostGain is the most that one load counts for in a mean. A standard type can collapse too, and one such load would hide the rest.
const mostGain = 10

func (t times) String() string {
	return render.Span(float64(t.ours)) + " / " + render.Span(float64(t.peer))
}

// faults names the limits that o is over.
func (o *outcome) faults() (names []string) {
	if o.isSlow() {
		names = append(names, "throughput")
	}
	if o.waitsLong() {
		names = append(names, "longest wait")
	}
	if o.delaysBystander() {
		names = append(names, "bystander")
	}
	return names
}

func (o *outcome) String() string {
	text := fmt.Sprintf("%3d: %v\n     throughput %.2f, CPU %.2f, longest call %v, longest gap %v, bystander %v, line %.0fns",
		o.number, o.load, o.throughput(), o.cpu(), o.calls(), o.gaps(), o.bystander(), o.line())
	if faults := o.faults(); len(faults) > 0 {
		text += "\n     over the limit: " + strings.Join(faults, ", ")
	}
	return text
}

type outcomes []*outcome

func (all outcomes) those(are func(*outcome) bool) outcomes {
	return slices.DeleteFunc(slices.Clone(all), func(o *outcome) bool { return !are(o) })
}

func (all outcomes) mean(ratio func(*outcome) float64) string {
	if len(all) == 0 {
		return "-"
	}
	var logs float64
	for _, o := range all {
		logs += math.Log(min(ratio(o), mostGain))
	}
	return fmt.Sprintf("%.2f", math.Exp(logs/float64(len(all))))
}

var summaryHeading = []string{"type", "over", "mean", "near (loads)", "far (loads)", "best", "worst", "under 0.8", "CPU", "long waits", "late bystanders"}

func (all outcomes) summary(s subject) []string {
	var ratios []float64
	for _, o := range all {
		ratios = append(ratios, o.throughput())
	}
	atDistance := func(are func(*outcome) bool) string {
		some := all.those(are)
		return fmt.Sprintf("%s (%d)", some.mean((*outcome).throughput), len(some))
	}
	count := func(are func(*outcome) bool) string { return fmt.Sprint(len(all.those(are))) }
	return []string{
		s.name, s.peerName, all.mean((*outcome).throughput),
		atDistance(func(o *outcome) bool { return 0 < o.line() && o.line() < farNs }),
		atDistance(func(o *outcome) bool { return o.line() >= farNs }),
		fmt.Sprintf("%.2f", slices.Max(ratios)), fmt.Sprintf("%.2f", slices.Min(ratios)), count((*outcome).isSlow),
		all.mean((*outcome).cpu), count((*outcome).waitsLong), count((*outcome).delaysBystander),
	}
}

const legend = `Throughput and CPU time an operation are ours over the standard type's, and means are geometric, with no load counted as over 10.
Times are ours / the standard type's.
The last columns count loads. A long wait is over twice the standard type's plus 10 ms, in one call or between two.
A late bystander wakes from a sleep over 1.25 times as late, plus 15 µs. Near and far are the distance between two CPUs.`
