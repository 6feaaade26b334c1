package race

import (
	"cmp"
	"context"
	"errors"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spinwright/spinwright/internal/gate/child"
	"github.com/spinwright/spinwright/internal/gate/gobuild"
)

// A Fate is how a benchmark fared on one side.
type Fate int

// The fates.
const (
	Absent Fate = iota
	Ran
	Skipped
	Failed
	Hung   // or is too slow
	Unseen // the time was up
)

// A Sighting is what one run with one iteration showed of a benchmark.
type Sighting struct {
	Fate    Fate
	Why     string        // for a failure, even one that did not repeat
	Results []string      // its names with GOMAXPROCS, of which -cpu makes several
	Wall    time.Duration // with the start of the process, and the set-up of those above it
	Seconds float64       // of the iteration
}

// A census has the sightings in one side of a package, by full name. The name "" is the package itself.
type census map[string]*Sighting

// find returns a benchmark's sighting, or that of the one above it that kept it from running.
func (c census) find(name string) Sighting {
	if s := c[name]; s != nil {
		return *s
	}
	for name != "" {
		name = parent(name)
		if s := c[name]; s != nil && s.Fate != Ran {
			return *s
		}
	}
	return Sighting{}
}

func parent(name string) string { return name[:max(0, strings.LastIndexByte(name, '/'))] }

func topLevel(name string) string {
	top, _, _ := strings.Cut(name, "/")
	return top
}

func isBelow(name, above string) bool {
	return above == "" && name != "" || strings.HasPrefix(name, above+"/")
}

// takeCensus runs every benchmark once, since nothing else tells the names of sub-benchmarks.
// After one crashes or hangs, it starts again without that one.
func (l *lister) takeCensus(ctx context.Context, p *gobuild.Pair, side int, skip []string) (census, error) {
	c, retried := census{}, map[string]bool{}
	const mostRestarts = 100 // a name that changes cannot be skipped
	for range mostRestarts {
		r := newRoll(c)
		err := l.call(ctx, r, p, side, skip, retried)
		switch {
		case ctx.Err() != nil:
			c[""], c[r.current] = &Sighting{Fate: Unseen}, cmp.Or(c[r.current], &Sighting{Fate: Unseen})
			return c, context.Cause(ctx)
		case r.ended && r.current != "" || err == nil:
			return c, nil
		case errors.Is(err, errTimeout) && side == now && !retried[r.current]:
			retried[r.current] = true // it may be blamed on the change, so make sure
		case errors.Is(err, errTimeout):
			c[r.current] = &Sighting{Fate: Hung, Wall: r.limit}
			skip = append(skip, r.current)
		default:
			_, _ = r.said.Write(r.Partial)
			c[r.current] = &Sighting{Fate: Failed, Why: err.Error() + r.said.Excerpt()}
			skip = append(skip, r.current)
		}
		if slices.Contains(skip, "") {
			break
		}
		skip = append(skip, r.finished...)
	}
	return c, nil
}

// call runs one process of a census, and ends it if one benchmark takes too long.
func (l *lister) call(ctx context.Context, r *roll, p *gobuild.Pair, side int, skip []string, retried map[string]bool) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	r.limit = patience(l.Total)
	watchdog := time.AfterFunc(r.limit, func() { cancel(errTimeout) })
	defer watchdog.Stop()
	r.onStart = func(name string) {
		l.Progress(name, time.Since(l.start))
		// Patience wears thin, so that many slow benchmarks leave time for the others.
		const thinnest, thinnestToBlame = 0.1, 0.3
		share := max(1-2*float64(time.Since(l.start))/float64(l.Total), thinnest)
		if retried[name] {
			share = max(share, thinnestToBlame)
		}
		r.limit = time.Duration(share * float64(patience(l.Total)))
		watchdog.Reset(r.limit)
	}
	var patterns []string
	for _, name := range skip {
		patterns = append(patterns, exactly(name))
	}
	if l.Skip != "" {
		patterns = append(patterns, l.Skip)
	}
	flags := []string{"-test.v=test2json", "-test.failfast=false", "-test.bench=" + l.Bench, "-test.benchtime=1x", "-test.skip=" + strings.Join(patterns, "|")}
	if l.Flag != nil {
		flags = append(flags, l.Flag(p.Sides[side]))
	}
	r.began[""] = time.Now()
	return l.Run(ctx, p, gobuild.Launch{Side: side, Layout: gobuild.Plain, Flags: flags}, r)
}

// A roll reads the output of a census as it comes.
type roll struct {
	child.Lines
	census
	onStart func(name string)
	limit   time.Duration

	current  string           // the benchmark that began last
	said     child.Transcript // since then
	began    map[string]time.Time
	setUp    map[string]time.Duration // until the first one below it began
	finished []string                 // top-level benchmarks
	ended    bool                     // package testing has had its last word
}

func newRoll(c census) *roll {
	r := &roll{census: c, began: map[string]time.Time{}, setUp: map[string]time.Duration{}}
	r.Each = func(line []byte) {
		_, _ = r.said.Write(line) // it does not fail
		r.read(strings.TrimRight(string(line), "\r\n"))
	}
	return r
}

var (
	report     = regexp.MustCompile(child.Frame + `(=== RUN|--- FAIL:|--- SKIP:) +(Benchmark\S*)`)
	resultTail = regexp.MustCompile(`^(-\d+)? *\t *\d+(?:\t *([\d.]+) ns/op)?(?:\t|$)`)
)

func (r *roll) read(line string) {
	if strings.HasSuffix(line, child.Frame+"PASS") || strings.HasSuffix(line, child.Frame+"FAIL") {
		r.ended = true
	} else if m := report.FindStringSubmatch(line); m != nil {
		r.reported(m[1], m[2])
	} else if at := strings.LastIndex(line, r.current); r.current != "" && at >= 0 {
		if m := resultTail.FindStringSubmatch(line[at+len(r.current):]); m != nil {
			r.result(r.current+m[1], m[2])
		}
	}
}

func (r *roll) reported(what, name string) {
	if r.began[name].IsZero() && what != "=== RUN" {
		name = r.current // it was reported with its GOMAXPROCS
	}
	switch what {
	case "=== RUN":
		r.begin(name)
	case "--- SKIP:":
		r.census[name] = &Sighting{Fate: Skipped}
	default:
		for below, s := range r.census {
			if isBelow(below, name) && s.Fate == Failed {
				return // it only passes that failure on
			}
		}
		r.census[name] = &Sighting{Fate: Failed, Why: r.said.Excerpt()}
	}
}

func (r *roll) begin(name string) {
	if isBelow(name, r.current) {
		r.setUp[r.current] = time.Since(r.began[r.current])
	}
	if top := topLevel(r.current); top != "" && top != topLevel(name) {
		r.finished = append(r.finished, top)
	}
	delete(r.census, name) // from a run that was cut short
	r.current, r.began[name] = name, time.Now()
	r.said = child.Transcript{}
	r.onStart(name)
}

func (r *roll) result(printed, nsPerOp string) {
	s := r.census[r.current]
	if s == nil {
		s = &Sighting{Fate: Ran}
		r.census[r.current] = s
	}
	s.Results = append(s.Results, strings.TrimPrefix(printed, prefix))
	ns, _ := strconv.ParseFloat(nsPerOp, 64) // a benchmark may report no time
	s.Seconds = ns / 1e9
	s.Wall = time.Since(r.began[r.current])
	for above := r.current; above != ""; {
		above = parent(above)
		s.Wall += r.setUp[above]
	}
}
