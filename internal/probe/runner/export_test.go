package runner

import (
	"time"

	"github.com/spinwright/spinwright/internal/probe/harness"
)

// Cells returns a question's cells with the CPUs that each is confined to, and the time for the survey of everything.
func (p *Plan) Cells(question string) (cells map[harness.Cell][]int, survey time.Duration) {
	cells = map[harness.Cell][]int{}
	for _, q := range p.parts {
		for _, c := range q.cells {
			survey += q.survey(c)
			if q.Name == question {
				cells[c.Cell] = c.On
			}
		}
	}
	return cells, survey
}

// LeftOut counts the default cells that do not fit.
func (p *Plan) LeftOut() (n int) {
	for _, q := range p.parts {
		n += len(q.leftOut)
	}
	return n
}

// SetGauge replaces the measuring of a cache line.
func (p *Plan) SetGauge(gauge func(a, b int) (float64, error)) { p.gauge = gauge }

// SetShuffle lets a simulation be seeded.
func (p *Plan) SetShuffle(shuffle func(n int) []int) { p.shuffle = shuffle }
