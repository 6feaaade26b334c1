package runner

import (
	"slices"
	"time"
)

// The search for the end of a gain doubles the hold. The first is about a cache line's
// transfer between near CPUs, and the last is longer than any spinlock should be held.
const firstHold, lastHold = 25 * time.Nanosecond, 1600 * time.Nanosecond

// searchesFrom reports whether the search may go on from a job. It starts from empty holds, with the fewest workers
// that contend and with the most that fit: on a large machine the two have different winners.
func (s *scheduler) searchesFrom(j *job) bool {
	c := j.cell.Cell
	if !j.SearchesHolds || len(s.options.Holds)+len(s.options.Thinks) > 0 || c.Think > 0 || c.Hold >= lastHold || c.Oversubscribed() {
		return false
	}
	var fewer, more bool
	for _, other := range j.cells {
		if other.Contended() && !other.Oversubscribed() && other.CPUs == c.CPUs {
			fewer, more = fewer || other.Workers < c.Workers, more || other.Workers > c.Workers
		}
	}
	return !fewer || !more
}

// extend has the job with the next longer hold follow some variants, and adds it if need be.
func (s *scheduler) extend(j *job, variants []string) {
	if j.longer == nil {
		cell := j.cell
		cell.Hold = max(firstHold, 2*cell.Hold)
		j.longer = j.newJob(cell)
		j.longer.data.Searched = true
		s.jobs = append(s.jobs, j.longer)
	}
	next := j.longer
	if follows := unique(slices.Concat(next.follows, variants)); len(follows) > len(next.follows) {
		next.follows = follows
		for _, d := range next.distances {
			d.tasks = nil
		}
	}
}

// followed leaves out the variants that a job of a search is not for. Without any but the anchor, it returns none.
func (j *job) followed(variants []string) []string {
	if !j.data.Searched {
		return variants
	}
	return slices.DeleteFunc(variants, func(name string) bool { return name == j.variants[j.anchor].Name || !slices.Contains(j.follows, name) })
}
