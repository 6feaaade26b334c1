package runner

import (
	"time"

	"github.com/spinwright/spinwright/internal/harness"
)

// Cells returns a question's cells with the CPUs that each is confined to, and the time for a round of everything.
func (p *Plan) Cells(question string) (cells map[harness.Cell][]int, round time.Duration) {
	cells = map[harness.Cell][]int{}
	for _, q := range p.parts {
		for _, c := range q.cells {
			if round += q.round(c); q.Name == question {
				cells[c.Cell] = c.cpus
			}
		}
	}
	return cells, round
}
