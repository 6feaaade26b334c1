package explore

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"time"
)

// A choice is one point at which a run could go several ways. The first few options
// are free. Each of the others costs a preemption: it takes the CPU from a thread that
// could go on, fires a timer early, or reads a stale value.
type choice struct {
	position int // among all such points of the run
	taken    int
	options  int
	allowed  int // of them, within the bound
}

// A chooser makes a run's choices: those of a path first, and then the first
// option, or a random one.
type chooser struct {
	path     []choice // only the points at which another option may be tried
	next     int      // in path
	position int
	spent    int // preemptions
	bound    int
	calm     bool // see Undisturbed

	forced map[int]int // by position, for a replay
	random *rand.Rand
	rate   float64 // of preemptions, when random
}

// goesOn passes a point whose one free option is the first, if that is taken whatever
// the others are. Most points are like that, and this spares listing their options.
// If it returns false, the caller must call choose.
func (c *chooser) goesOn() bool {
	if c.calm {
		return true
	}
	var goesOn bool
	switch {
	case c.next < len(c.path):
		goesOn = c.path[c.next].position != c.position
		if !goesOn && c.path[c.next].taken == 0 {
			goesOn = true
			c.next++
		}
	case c.random != nil:
		goesOn = c.random.Float64() >= c.rate
	default:
		goesOn = c.spent >= c.bound && c.forced[c.position] == 0
	}
	if goesOn {
		c.position++
	}
	return goesOn
}

func (c *chooser) choose(free, options int) int {
	defer func() { c.position++ }()
	if options == 1 && c.forced[c.position] == 0 {
		return 0
	}
	if c.next == len(c.path) {
		c.path = append(c.path, c.fresh(free, options))
	}
	made := c.path[c.next]
	if made.position != c.position || made.options != options || made.taken >= options {
		active.fail("the run is not the one that these choices were made for: some state outlasts a run, or the code has changed")
	}
	c.next++
	if made.taken >= free {
		c.spent++
	}
	return made.taken
}

// deviate is goesOn and choose together.
func (c *chooser) deviate(options int) int {
	if c.goesOn() {
		return 0
	}
	return c.choose(1, options)
}

func (c *chooser) fresh(free, options int) choice {
	made := choice{position: c.position, taken: c.forced[c.position], options: options, allowed: free}
	if c.spent < c.bound {
		made.allowed = options
	}
	switch {
	case c.random == nil:
	case options > free && (free == 1 || c.random.Float64() < c.rate): // with one free option, goesOn has drawn
		made.taken = free + c.random.IntN(options-free)
	default:
		made.taken = c.random.IntN(free)
	}
	return made
}

// backtrack moves to the next path in depth-first order, and reports whether there is one.
func (c *chooser) backtrack() bool {
	for len(c.path) > 0 {
		last := &c.path[len(c.path)-1]
		if last.taken+1 < last.allowed {
			last.taken++
			return true
		}
		c.path = c.path[:len(c.path)-1]
	}
	return false
}

// A Schedule is the choices of one run, as "position=option,…". The others are 0.
type Schedule string

func (c *chooser) schedule() Schedule {
	var made []string
	for _, choice := range c.path {
		if choice.taken != 0 {
			made = append(made, fmt.Sprintf("%d=%d", choice.position, choice.taken))
		}
	}
	return Schedule(strings.Join(made, ","))
}

func (s Schedule) parse() (map[int]int, error) {
	forced := map[int]int{}
	for field := range strings.FieldsFuncSeq(string(s), func(r rune) bool { return r == ',' }) {
		var position, option int
		if _, err := fmt.Sscanf(field+"\n", "%d=%d\n", &position, &option); err != nil || position < 0 || option < 0 {
			return nil, fmt.Errorf("%q is no part of a schedule: want position=option", field)
		}
		forced[position] = option
	}
	return forced, nil
}

// A Failure is a run that went wrong.
type Failure struct {
	Schedule Schedule
	Reason   string
	Trace    []string // a line for each step, with its place in the source
}

// A Result says how far a search got.
type Result struct {
	Schedules int
	// Exhausted is the most preemptions with which every schedule was tried, or -1.
	Exhausted int
	// Rescued counts the schedules that went on only because a timer fired.
	Rescued int
	Failure *Failure
}

func once(scenario func(), c *chooser, tracing bool) *run {
	c.next, c.position, c.spent = 0, 0, 0
	// A few readings of the clock use up a textbook lock's spinning, and none makes a turn due.
	const tick = 4 * time.Microsecond
	r := &run{choices: c, Settings: Settings{CPUs: 1, Tick: tick}, locations: map[place]*location{}, tracing: tracing}
	r.execute(scenario)
	return r
}

// Replay runs one schedule again. It returns nil if that passes.
func Replay(scenario func(), s Schedule) (*Failure, error) {
	forced, err := s.parse()
	if err != nil {
		return nil, err
	}
	r := once(scenario, &chooser{forced: forced}, true)
	if r.failure == "" {
		return nil, nil
	}
	return &Failure{s, r.failure, r.trace}, nil
}

// Search tries every schedule with no preemption, then with one, and so on, for up
// to depthFirst runs. Then it tries so many random ones, with more preemptions. It
// stops at the first failure.
func Search(scenario func(), depthFirst, random int, seed uint64) Result {
	s := searcher{scenario: scenario, Result: Result{Exhausted: -1}}
	if complete := s.depthFirst(depthFirst); !complete {
		s.atRandom(random, seed)
	}
	return s.Result
}

type searcher struct {
	scenario func()
	Result
}

// count records a run, and reports whether it passed.
func (s *searcher) count(r *run) bool {
	s.Schedules++
	if r.rescues > 0 {
		s.Rescued++
	}
	if r.failure == "" {
		return true
	}
	schedule := r.choices.schedule()
	s.Failure, _ = Replay(s.scenario, schedule) // it parses what it printed
	if s.Failure == nil {
		s.Failure = &Failure{Schedule: schedule, Reason: r.failure + "\n\tIt passed when it was run again, so some state outlasts a run."}
	}
	return false
}

// depthFirst reports whether there is nothing left to try.
func (s *searcher) depthFirst(runs int) (complete bool) {
	for bound := 0; ; bound++ {
		c, before := &chooser{bound: bound}, s.Schedules
		for more := true; more; more = c.backtrack() {
			if runs == 0 {
				return false
			}
			runs--
			r := once(s.scenario, c, false)
			if repeat := c.spent < bound && r.failure == ""; !repeat && !s.count(r) {
				return true
			}
		}
		if s.Schedules == before {
			return true // no run has room for so many preemptions
		}
		s.Exhausted = bound
	}
}

func (s *searcher) atRandom(runs int, seed uint64) {
	// Known bugs need two or three preemptions, each in the right place. With more,
	// the chance of hitting those rises.
	const fewest, most = 2, 12
	c := &chooser{random: rand.New(rand.NewPCG(seed, 0))}
	for range runs {
		c.rate = float64(fewest+c.random.IntN(most-fewest+1)) / float64(max(c.position, 2*most)) // by the last run's length
		c.path = c.path[:0]
		if !s.count(once(s.scenario, c, false)) {
			return
		}
	}
}
