package verdict

import (
	"fmt"
	"math"
	"slices"

	"github.com/spinwright/spinwright/internal/harness"
	"github.com/spinwright/spinwright/internal/results"
)

// A Cell is the comparison under one set of conditions.
type Cell struct {
	Mode    string `json:"mode"`
	Workers int    `json:"workers"`
	Hold    string `json:"hold"`
	Think   string `json:"think"`
	Param   string `json:"param,omitempty"`
	Pin     string `json:"pin,omitempty"`
	Core    string `json:"core,omitempty"`
	CPUs    int    `json:"cpus"`

	// Best lists the variants that cannot be told from the fastest, which comes
	// first. It is empty where nothing can be concluded, and Note says why.
	Best    []string           `json:"best"`
	Note    string             `json:"note,omitempty"`
	NsPerOp map[string]float64 `json:"ns_per_op"` // of the variants that can win
	// Variants has the references too.
	Variants map[string]Measures `json:"variants"`
	// Starving lists those of Best that share the operations out badly.
	Starving []string `json:"starving,omitempty"`

	Noise          float64 `json:"noise"` // the control's distance from its twin, as a fraction
	ControlDiffers bool    `json:"control_differs"`

	data     *results.Cell
	test     test
	showCPUs bool // the question's cells differ in that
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
	Max      float64 `json:"max_wait_ns"`
}

// Conditions returns the cell's key.
func (c *Cell) Conditions() harness.Cell { return c.data.Cell }

// String names the cell in words.
func (c *Cell) String() string {
	workers := c.Mode
	switch {
	case c.Workers == 1:
	case c.Mode == harness.Process:
		workers += "es"
	default:
		workers += "s"
	}
	return fmt.Sprintf("%d %s%s", c.Workers, workers, c.Group()[len(c.Mode):])
}

// Group names what the cell shares with those that differ only in workers.
func (c *Cell) Group() string {
	s := c.Mode
	if c.data.Hold != 0 {
		s += ", hold " + c.Hold
	}
	if c.data.Think != 0 {
		s += ", think " + c.Think
	}
	for _, part := range []string{c.Param, c.Pin} {
		if part != "" {
			s += ", " + part
		}
	}
	if c.Core != "" {
		s += ", " + c.Core + " cores"
	}
	if c.showCPUs {
		s += fmt.Sprintf(", cpus=%d", c.CPUs)
	}
	return s
}

const (
	noteEmulated = "the CPU is emulated, so timings say nothing about hardware"
	noteOneCPU   = "with one usable CPU, workers take turns and never contend"
	noteTooFew   = "too few samples"
)

func judgeCell(q *results.Question, data *results.Cell, emulated bool) *Cell {
	c := &Cell{
		Mode: data.Mode, Workers: data.Workers, Hold: data.Hold.String(), Think: data.Think.String(),
		Param: data.Extra, Pin: data.Pin, Core: data.Core, CPUs: data.CPUs,
		Best: []string{}, NsPerOp: map[string]float64{}, Variants: map[string]Measures{}, data: data,
	}
	c.showCPUs = slices.ContainsFunc(q.Cells, func(other *results.Cell) bool { return other.CPUs != c.CPUs })
	var control pairing
	c.test, control = newTest(data, len(q.Cells))
	c.Noise = math.Expm1(math.Abs(control.mean))
	c.ControlDiffers = c.Noise > minEffect && control.pValue() < c.test.alpha

	best := fastest(q, data)
	enough := best != nil
	for _, s := range data.Series {
		if _, control := s.Twin(); control || best == nil || len(s.Samples) == 0 {
			continue
		}
		c.Variants[s.Variant] = measure(s, best)
		if competes(q, s) {
			c.NsPerOp[s.Variant] = c.Variants[s.Variant].NsPerOp
			enough = enough && len(s.Samples) >= MinRounds
		}
	}
	switch {
	case emulated:
		c.Note = noteEmulated
	case data.CPUs == 1 && data.Workers > 1:
		c.Note = noteOneCPU
	case !enough:
		c.Note = noteTooFew
	default:
		c.Best = append(c.Best, best.Variant)
		for _, s := range data.Series {
			if s != best && competes(q, s) && !c.Slower(s.Variant, best.Variant) {
				c.Best = append(c.Best, s.Variant)
			}
		}
		c.flagStarving()
	}
	return c
}

func measure(s, best *results.Series) Measures {
	time, ratio := summary(s, nsPerOp), pair(s, best).ratio()
	if math.IsInf(time.Lo, 0) || math.IsInf(time.Hi, 0) {
		time.Lo, time.Hi = slices.Min(s.Values(nsPerOp)), slices.Max(s.Values(nsPerOp))
	}
	scale := 1.0
	if len(s.Samples) < len(best.Samples) {
		// A dropped variant missed the later rounds, and their drift.
		scale = ratio * median(best, nsPerOp) / time.Center
	}
	return Measures{
		Samples: len(s.Samples), NsPerOp: time.Center * scale, Lo: time.Lo * scale, Hi: time.Hi * scale, Loss: ratio - 1,
		CPU:      median(s, func(s harness.Sample) float64 { return s.CPU }),
		Switches: median(s, func(s harness.Sample) float64 { return s.Switches }),
		Fairness: median(s, func(s harness.Sample) float64 { return s.Fairness }),
		P99:      median(s, func(s harness.Sample) float64 { return s.P99 }),
		Max:      median(s, func(s harness.Sample) float64 { return s.Max }),
	}
}

func (c *Cell) flagStarving() {
	// The scheduler spreads work unevenly too, so the bar is what some variant achieved.
	const share = 0.6
	var fairest float64
	for name := range c.NsPerOp {
		fairest = max(fairest, c.Variants[name].Fairness)
	}
	for _, name := range c.Best {
		if c.Variants[name].Fairness < share*fairest {
			c.Starving = append(c.Starving, name)
		}
	}
}

func (c *Cell) pair(a, b string) pairing {
	sa, sb := c.data.Find(a), c.data.Find(b)
	if sa == nil || sb == nil {
		return pairing{}
	}
	return pair(sa, sb)
}

// Ratio returns a's time over b's, round by round.
func (c *Cell) Ratio(a, b string) float64 { return c.pair(a, b).ratio() }

// Slower reports whether a is slower than b beyond doubt.
func (c *Cell) Slower(a, b string) bool { return c.test.slower(c.pair(a, b)) }
