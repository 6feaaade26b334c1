package verdict

import (
	"math"
	"slices"

	"golang.org/x/perf/benchmath"

	"github.com/spinwright/spinwright/internal/probe/harness"
	"github.com/spinwright/spinwright/internal/probe/results"
	"github.com/spinwright/spinwright/internal/stats"
)

// A Cell is the comparison under one set of conditions, of which the distance
// between the CPUs is one.
type Cell struct {
	Name    string `json:"name"`
	Mode    string `json:"mode"`
	Workers int    `json:"workers"`
	Hold    string `json:"hold"`
	Think   string `json:"think"`
	Param   string `json:"param,omitempty"`
	Pin     string `json:"pin,omitempty"`
	Core    string `json:"core,omitempty"`
	CPUs    int    `json:"cpus"`
	// Searched marks a cell that was added to find where a gain ends.
	Searched bool    `json:"searched,omitempty"`
	LineNs   float64 `json:"line_ns,omitempty"` // a cache line's transfer in its rounds

	// Best lists the variants that none is beyond doubt over 5% faster than, with the
	// fastest first. It is empty where nothing can be concluded, and Obstacle says why.
	Best []string `json:"best"`
	// Open lists those of Best that may yet be over 5% from the fastest.
	Open     []string           `json:"open,omitempty"`
	Obstacle Obstacle           `json:"-"`
	NsPerOp  map[string]float64 `json:"ns_per_op"` // of the variants that can win
	// Variants has the references too.
	Variants map[string]Measures `json:"variants"`
	// Starving lists those of Best that share the operations out badly.
	Starving []string `json:"starving,omitempty"`

	Noise          float64 `json:"noise"` // the control's distance from its twin, as a fraction
	ControlDiffers bool    `json:"control_differs"`

	// Level is the typical transfer time at the cell's distance, if its question met several.
	Level float64 `json:"-"`
	// Decides is false for a cell that has no say in the winner.
	Decides bool `json:"-"`

	evidence *evidence
	siblings []*Cell // the same conditions at other distances
	showCPUs bool    // the question's cells differ in that
}

// Measures are one variant's medians in a cell. Those not measured are left out.
type Measures struct {
	Samples  int     `json:"samples"`
	NsPerOp  float64 `json:"ns_per_op"`
	Lo       float64 `json:"ns_per_op_lo"` // the 95% interval, or the range of too few samples
	Hi       float64 `json:"ns_per_op_hi"`
	Loss     float64 `json:"loss"` // time over the fastest's, less 1
	CPU      float64 `json:"cpu_ns_per_op,omitempty"`
	Switches float64 `json:"switches_per_op,omitempty"`
	Fairness float64 `json:"fairness,omitempty"`
	P99      float64 `json:"p99_wait_ns"`
	P999     float64 `json:"p999_wait_ns,omitempty"` // only where every operation was timed
	Max      float64 `json:"max_wait_ns"`
	Polls    float64 `json:"polls_per_op,omitempty"`
	Sleeps   float64 `json:"sleeps_per_op,omitempty"`
	Busy     float64 `json:"busy_cpus,omitempty"`
}

// Conditions returns the cell's key.
func (c *Cell) Conditions() harness.Cell { return c.evidence.data.Cell }

// An Obstacle is why nothing can be concluded.
type Obstacle int

// The obstacles.
const (
	NoObstacle Obstacle = iota
	Emulated
	OneCPU // on which workers take turns, and never contend
	NoSample
	TooFewSamples
	Contradiction
)

// judge fills in everything that the samples say. waitFree tells the variants that cannot starve a worker.
func (c *Cell) judge(emulated bool, waitFree func(variant string) bool) {
	e := c.evidence
	const notable = 0.03 // a nearer control leaves most of the margin
	if e.control.Known() {
		c.Noise = math.Expm1(math.Abs(e.control.Mean))
	}
	c.ControlDiffers = c.Noise > notable && e.bias() > 0
	c.LineNs = median(e.samples[e.anchor], func(s results.Sample) float64 { return s.LineNs })
	c.measure()

	judged := e.judged()
	switch {
	case emulated:
		c.Obstacle = Emulated
	case c.CPUs == 1 && c.Workers > 1:
		c.Obstacle = OneCPU
	case len(c.Variants) == 0:
		c.Obstacle = NoSample
	case len(judged) == 0 || len(judged) == 1 && len(e.competitors) > 1:
		c.Obstacle = TooFewSamples
	default:
		c.star(judged)
		c.flagStarving(waitFree)
	}
	c.measureLosses()
}

// measure takes each variant's time as the anchor's median times their ratio round
// by round. Variants run in different rounds, so their own medians would differ by
// the drift, and disagree with the ratios that every sentence rests on.
func (c *Cell) measure() {
	e := c.evidence
	anchor := median(e.samples[e.anchor], nsPerOp)
	for _, name := range e.variants {
		samples := e.samples[name]
		if len(samples) == 0 {
			continue
		}
		own := summary(samples)
		scale := 1.0
		if ratio := e.compare(name, e.anchor); ratio.N > 0 {
			scale = anchor / math.Exp(ratio.Mean) / own.Center
		}
		c.Variants[name] = Measures{
			Samples: len(samples), NsPerOp: own.Center * scale, Lo: own.Lo * scale, Hi: own.Hi * scale,
			CPU:      median(samples, func(s results.Sample) float64 { return s.CPU }),
			Switches: median(samples, func(s results.Sample) float64 { return s.Switches }),
			Fairness: median(samples, func(s results.Sample) float64 { return s.Fairness }),
			P99:      median(samples, func(s results.Sample) float64 { return s.P99 }),
			P999:     median(samples, func(s results.Sample) float64 { return s.P999 }),
			Max:      median(samples, func(s results.Sample) float64 { return s.Max }),
			Polls:    median(samples, func(s results.Sample) float64 { return s.Polls }),
			Sleeps:   median(samples, func(s results.Sample) float64 { return s.Sleeps }),
			Busy:     median(samples, func(s results.Sample) float64 { return s.Busy }),
		}
		if slices.Contains(e.competitors, name) {
			c.NsPerOp[name] = c.Variants[name].NsPerOp
		}
	}
}

func (c *Cell) measureLosses() {
	fastest := math.Inf(1)
	for _, ns := range c.NsPerOp {
		fastest = min(fastest, ns)
	}
	if len(c.Best) > 0 {
		fastest = c.NsPerOp[c.Best[0]]
	}
	for name, m := range c.Variants {
		if len(c.NsPerOp) > 0 {
			m.Loss = m.NsPerOp/fastest - 1
			c.Variants[name] = m
		}
	}
}

// star finds Best and Open.
func (c *Cell) star(judged []string) {
	e := c.evidence
	unbeaten := slices.DeleteFunc(slices.Clone(judged), func(name string) bool { _, beaten := c.worstDefeat(name); return beaten })
	if len(unbeaten) == 0 {
		// Pairs that ran in different rounds can beat one another in a circle.
		c.Obstacle = Contradiction
		return
	}
	fastest := e.fastest(unbeaten)
	c.Best = []string{fastest}
	for _, name := range unbeaten {
		if name == fastest {
			continue
		}
		c.Best = append(c.Best, name)
		if e.compare(name, fastest).Word(margin) != stats.Same {
			c.Open = append(c.Open, name)
		}
	}
	// A handful of samples must not look faster than the fastest.
	for name := range c.NsPerOp {
		if !slices.Contains(judged, name) {
			delete(c.NsPerOp, name)
		}
	}
}

// A Defeat is a cell in which a rival is over 5% faster than a variant, beyond doubt.
type Defeat struct {
	Cell *Cell
	By   string
	Loss float64 // of time, as a fraction
}

// worstDefeat returns the variant's largest, if it has one.
func (c *Cell) worstDefeat(name string) (worst Defeat, beaten bool) {
	for _, rival := range c.evidence.competitors {
		if i := c.evidence.compare(rival, name); i.Word(margin) == stats.Faster && math.Expm1(i.Mean) > worst.Loss {
			worst, beaten = Defeat{c, rival, math.Expm1(i.Mean)}, true
		}
	}
	return worst, beaten
}

func (c *Cell) flagStarving(waitFree func(string) bool) {
	// The scheduler spreads work unevenly too, so the bar is what some variant achieved.
	const share = 0.6
	var fairest float64
	for name := range c.NsPerOp {
		fairest = max(fairest, c.Variants[name].Fairness)
	}
	for _, name := range c.Best {
		if fairness := c.Variants[name].Fairness; fairness > 0 && fairness < share*fairest && !waitFree(name) {
			c.Starving = append(c.Starving, name)
		}
	}
}

// Judged reports whether the cell supports a conclusion.
func (c *Cell) Judged() bool { return len(c.Best) > 0 }

// compare returns a's throughput over b's, which in a cell that is not judged could be anything.
func (c *Cell) compare(a, b string) stats.Interval {
	i := c.evidence.compare(a, b)
	if !c.Judged() {
		return stats.Unbounded(i.Mean, min(i.N, stats.MinValues-1))
	}
	return i
}

// metBriefly reports whether the CPUs were at the cell's distance for too little of
// the run to compare a and b: another distance has far more of their rounds, and
// these leave an interval wider than the margin.
func (c *Cell) metBriefly(a, b string) bool {
	here := c.evidence.compare(a, b)
	return here.Reach() > margin && slices.ContainsFunc(c.siblings, func(other *Cell) bool {
		there := other.compare(a, b)
		return there.Known() && (!here.Known() || there.N >= 2*here.N)
	})
}

func nsPerOp(s results.Sample) float64 { return s.NsPerOp }

func values(samples []results.Sample, measure func(results.Sample) float64) []float64 {
	values := make([]float64, len(samples))
	for i, s := range samples {
		values[i] = measure(s)
	}
	return values
}

// summary returns the median time with its 95% interval, or with the range of too few samples.
func summary(samples []results.Sample) benchmath.Summary {
	times := values(samples, nsPerOp)
	s := benchmath.AssumeNothing.Summary(benchmath.NewSample(times, &benchmath.DefaultThresholds), 0.95)
	if math.IsInf(s.Lo, 0) || math.IsInf(s.Hi, 0) {
		s.Lo, s.Hi = slices.Min(times), slices.Max(times)
	}
	return s
}

func median(samples []results.Sample, measure func(results.Sample) float64) float64 {
	return stats.Median(values(samples, measure))
}
