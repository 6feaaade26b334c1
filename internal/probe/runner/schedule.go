package runner

import (
	"context"
	"math"
	"slices"
	"time"

	"github.com/spinwright/spinwright/internal/probe/cores"
	"github.com/spinwright/spinwright/internal/probe/verdict"
	"github.com/spinwright/spinwright/internal/stats"
)

// The scheduler decides which rounds to take:
//
//  1. Every cell gets the fewest rounds of all variants that can be judged: its survey.
//  2. After that each cell offers tasks, each a set of variants with a weight, for
//     what is still open at the distance that its CPUs are at now.
//     Where one side of a question by name is ahead, a cell with a longer hold joins them (search.go).
//  3. The task that has had the least time for its weight, at that distance, goes next.
//
// Time is accounted for each distance apart. So when the hypervisor moves the CPUs,
// the questions by name come first again, even if it is only for half a second.
type scheduler struct {
	*Plan
	jobs  []*job
	start time.Time
	lines map[[2]int]float64 // the last reading of each gauge
}

// A purpose is what a task is for.
type purpose int

const (
	forSurvey purpose = iota
	forNamed
	forRivals
	purposes
)

// The weights. Only their ratios matter.
const (
	openWeight   = 20  // a question by name, in a cell that holds its answer open
	asideWeight  = 8   // in any other cell
	unsureShare  = 0.2 // of either, once the report could answer it
	curveWeight  = 8   // shared among the cells of a curve
	rivalsWeight = 4   // shared among a question's cells, for finding its winner
	tableWeight  = 1   // the same, in cells that have no say in the winner
	// With nothing open, surveys fill the time: the CPUs may yet move.
	idleWeight = 0.05
)

// A distance is a job's account at one transfer time.
type distance struct {
	lineNs  float64
	spent   [purposes]time.Duration
	surveys int    // rounds of every variant
	tasks   []task // nil when out of date
}

func (j *job) at(lineNs float64) *distance {
	for _, d := range j.distances {
		if cores.SameDistance(d.lineNs, lineNs) {
			return d
		}
	}
	d := &distance{lineNs: lineNs}
	j.distances = append(j.distances, d)
	return d
}

// surveyed returns the job's most rounds of every variant at one distance, and the time for all such rounds.
func (j *job) surveyed() (rounds int, spent time.Duration) {
	for _, d := range j.distances {
		rounds, spent = max(rounds, d.surveys), spent+d.spent[forSurvey]
	}
	return rounds, spent
}

// A task is some variants of one cell.
type task struct {
	*job
	distance *distance
	purpose  purpose
	variants []int // indices
	weight   float64
}

func (p *part) everyVariant() []int { return p.with(p.VariantNames()) }

// with returns the indices of the named variants. It adds the anchor, which ties
// their rounds to the others, and the control, which checks them.
func (p *part) with(names []string) (indices []int) {
	for i, v := range p.variants {
		if i == p.anchor || i == p.control() || slices.Contains(names, v.Name) {
			indices = append(indices, i)
		}
	}
	return indices
}

// nextVariants leaves the control out of most rounds for a question by name, where it would take up to a third of the time.
func (t task) nextVariants() []int {
	const controlEvery = 3 // which has no factor in common with the number of layouts
	if t.purpose == forNamed && t.rounds%controlEvery != 0 {
		return t.variants[:len(t.variants)-1]
	}
	return t.variants
}

func (t task) roundTime() time.Duration { return time.Duration(len(t.variants)) * t.sampleTime }

// run takes rounds until the limit, counted from the start.
func (s *scheduler) run(ctx context.Context, jobs []*job, limit time.Duration) error {
	// Surveys may overrun by this much. Past it, even a round that has begun is given up.
	ctx, cancel := context.WithDeadline(ctx, s.start.Add(limit+s.options.Time/10))
	defer cancel()
	s.jobs = jobs
	for ctx.Err() == nil {
		t, until := s.nextSurvey(jobs), time.Duration(0)
		if t.job == nil {
			t = s.nextTask(limit - time.Since(s.start))
			if t.job == nil {
				break
			}
			// A look at the doubts sorts every series, so long runs look less often.
			const shortestBurst = 40 * time.Millisecond
			until = min(limit, time.Since(s.start)+max(shortestBurst, t.distance.spent[t.purpose]/16))
		}
		if s.options.Progress != nil {
			s.options.Progress(t.Name, time.Since(s.start))
		}
		if err := s.burst(ctx, t, until); err != nil {
			return err
		}
	}
	return nil
}

// nextSurvey takes the cells in turn, so that drift or an interrupt hits all alike.
func (s *scheduler) nextSurvey(jobs []*job) (next task) {
	const overrun = 1.5 // times its estimate. With 3, long quanta left no time for the questions by name.
	fewest := stats.MinValues
	for _, j := range jobs {
		if rounds, spent := j.surveyed(); rounds < fewest && spent.Seconds() < overrun*j.survey(j.cell).Seconds() {
			fewest, next = rounds, task{job: j, purpose: forSurvey, variants: j.everyVariant()}
		}
	}
	return next
}

// nextTask returns the task that is furthest behind its share, of those that fit the time that is left.
func (s *scheduler) nextTask(left time.Duration) (next task) {
	least := math.Inf(1)
	for _, j := range s.jobs {
		for _, t := range s.tasks(j) {
			round := t.roundTime()
			if share := float64(t.distance.spent[t.purpose]+round) / t.weight; share < least && round/2 < left {
				least, next = share, t
			}
		}
	}
	return next
}

// tasks returns what a job offers at the distance that its CPUs are at now.
func (s *scheduler) tasks(j *job) []task {
	d := j.at(s.lines[j.cell.gauge])
	// A survey that overran its estimate goes on as a task, so that one cell with long quanta, or with samples that
	// never count, cannot take all the time. Until it ends, each question by name is open there.
	named, _ := j.weights(verdict.Doubts{})
	survey := task{j, d, forSurvey, nil, named}
	if rounds, _ := j.surveyed(); rounds < stats.MinValues && !j.data.Searched {
		survey.variants = j.everyVariant()
		return []task{survey}
	}
	if d.tasks != nil {
		return d.tasks
	}
	survey.variants, survey.weight = j.everyVariant(), idleWeight
	if j.data.Searched {
		survey.variants = j.with(j.follows)
	}
	if s.options.KeepLosers {
		survey.weight = j.survey(j.cell).Seconds() // equal rounds for all
		return []task{survey}
	}
	d.tasks = []task{survey}
	offer := func(p purpose, weight float64, names []string) {
		if len(names) > 0 {
			d.tasks = append(d.tasks, task{j, d, p, j.with(names), weight})
		}
	}
	doubts := verdict.FindDoubts(j.part.data, j.data, d.lineNs, s.options.Baseline)
	if len(doubts.Ahead) > 0 && s.searchesFrom(j) {
		s.extend(j, doubts.Ahead)
	}
	named, rivals := j.weights(doubts)
	if open := j.followed(doubts.Open); len(open) > 0 {
		offer(forNamed, named, open)
	} else {
		offer(forNamed, named*unsureShare, j.followed(doubts.Unsure))
	}
	offer(forRivals, rivals*j.shareOf(j.cell), doubts.Rivals)
	return d.tasks
}

// weights returns those of a job's questions by name, and of its other comparisons.
func (j *job) weights(doubts verdict.Doubts) (named, rivals float64) {
	named, rivals = openWeight, rivalsWeight
	if !doubts.Decides {
		rivals = tableWeight
	}
	switch {
	case j.Curve:
		named, rivals = asideWeight, curveWeight
	case j.data.Searched, j.cell.Oversubscribed() && j.hasRoomyCell():
		named = asideWeight
	}
	return named, rivals
}

// hasRoomyCell reports whether workers contend in some cell that has a CPU for each.
func (p *part) hasRoomyCell() bool {
	return slices.ContainsFunc(p.cells, func(c plannedCell) bool { return c.Contended() && !c.Oversubscribed() })
}

// shareOf lies between equal time and equal rounds for a question's cells.
// The square root gives the least total variance for the time.
func (p *part) shareOf(cell plannedCell) float64 {
	var total float64
	for _, c := range p.cells {
		total += math.Sqrt(p.survey(c).Seconds())
	}
	return math.Sqrt(p.survey(cell).Seconds()) / total
}

// burst takes one round of a task, and more until the given time or until the CPUs move.
func (s *scheduler) burst(ctx context.Context, t task, until time.Duration) error {
	before, err := s.readGauge(t.job)
	for more := err == nil; more; {
		began, d := time.Now(), t.at(before)
		variants := t.nextVariants()
		samples, err := t.round(ctx, variants, s.shuffle(len(variants)))
		if err != nil {
			return err
		}
		after, err := s.readGauge(t.job)
		if err != nil {
			return err
		}
		took := max(time.Since(began), time.Microsecond) // a task that took no time would keep its turn
		d.spent[t.purpose] += took
		// A round in which the CPUs moved belongs to neither distance.
		if samples != nil && cores.SameDistance(before, after) {
			t.record(variants, samples, before, after)
			t.sampleTime, d.tasks = took/time.Duration(len(variants)), nil
			if t.purpose == forSurvey {
				d.surveys++
			}
		}
		before = after
		more = ctx.Err() == nil && time.Since(s.start)+took/2 < until && t.at(after) == t.distance
	}
	return err
}

// readGauge returns zero for a cell that has none.
func (s *scheduler) readGauge(j *job) (float64, error) {
	cpus := j.cell.gauge
	if cpus[0] == cpus[1] {
		return 0, nil
	}
	ns, err := s.gauge(cpus[0], cpus[1])
	s.lines[cpus] = ns
	return ns, err
}
