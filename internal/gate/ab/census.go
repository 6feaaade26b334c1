package ab

import (
	"bytes"
	"context"
	"errors"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// How a benchmark fared on one side.
type fate int

const (
	absent fate = iota
	ran
	skipped
	failed
	hung // or is too slow
)

// A sighting is what one run with one iteration showed of a benchmark.
type sighting struct {
	fate    fate
	why     string        // for a failure
	results []string      // its names with GOMAXPROCS, of which -cpu makes several
	wall    time.Duration // with the start of the process, and the set-up of those above it
	nsPerOp float64
}

// A census has the sightings in one side of a package, by full name. The name "" is the package itself.
type census map[string]*sighting

// find returns a benchmark's sighting, or that of the one above it that kept it from running.
func (c census) find(name string) *sighting {
	if s := c[name]; s != nil {
		return s
	}
	for name != "" {
		name = parent(name)
		if s := c[name]; s != nil && s.fate != ran {
			return s
		}
	}
	return &sighting{}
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
func (e *experiment) takeCensus(ctx context.Context, p *testPackage, side int, skip []string) (census, error) {
	c, retried := census{}, map[string]bool{}
	const mostRestarts = 100 // a name that changes cannot be skipped
	for range mostRestarts {
		r := &roll{census: c, began: map[string]time.Time{}, setUp: map[string]time.Duration{}}
		err := e.call(ctx, r, p, side, skip, retried)
		switch {
		case ctx.Err() != nil:
			return c, context.Cause(ctx)
		case r.ended && r.current != "" || err == nil:
			return c, nil
		case errors.Is(err, errTimeout) && side == work && !retried[r.current]:
			retried[r.current] = true // it may be blamed on the change, so make sure
		case errors.Is(err, errTimeout):
			c[r.current] = &sighting{fate: hung, wall: r.limit}
			skip = append(skip, r.current)
		default:
			c[r.current] = &sighting{fate: failed, why: describeFailure(err, r.said.String()+string(r.partial))}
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
func (e *experiment) call(ctx context.Context, r *roll, p *testPackage, side int, skip []string, retried map[string]bool) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	r.limit = e.patience()
	watchdog := time.AfterFunc(r.limit, func() { cancel(errTimeout) })
	defer watchdog.Stop()
	r.onStart = func(name string) {
		e.Progress(name, time.Since(e.start))
		// Patience wears thin, so that many slow benchmarks leave time for the others.
		const thinnest, thinnestToBlame = 0.1, 0.3
		share := max(1-2*float64(time.Since(e.start))/float64(e.Time), thinnest)
		if retried[name] {
			share = max(share, thinnestToBlame)
		}
		r.limit = time.Duration(share * float64(e.patience()))
		watchdog.Reset(r.limit)
	}
	var patterns []string
	for _, name := range skip {
		patterns = append(patterns, exactly(name))
	}
	if e.flags.skip != "" {
		patterns = append(patterns, e.flags.skip)
	}
	flags := []string{"-test.v=test2json", "-test.failfast=false", "-test.bench=" + e.Bench, "-test.benchtime=1x", "-test.skip=" + strings.Join(patterns, "|")}
	r.began[""] = time.Now()
	return e.run(ctx, process{p, side, 0, flags, r})
}

// frame comes before each line of package testing's own, under -test.v=test2json.
const frame = "\x16"

// A roll reads the output of a census as it comes.
type roll struct {
	census
	onStart func(name string)
	limit   time.Duration

	partial  []byte
	current  string     // the benchmark that began last
	said     transcript // since then
	began    map[string]time.Time
	setUp    map[string]time.Duration // until the first one below it began
	finished []string                 // top-level benchmarks
	ended    bool                     // package testing has had its last word
}

func (r *roll) Write(data []byte) (int, error) {
	r.partial = append(r.partial, data...)
	for {
		line, rest, whole := bytes.Cut(r.partial, []byte("\n"))
		if !whole {
			r.partial = r.partial[max(0, len(r.partial)-transcriptPart):]
			return len(data), nil
		}
		_, _ = r.said.Write(r.partial[:len(line)+1])
		r.partial = rest
		r.read(strings.TrimSuffix(string(line), "\r"))
	}
}

var (
	report     = regexp.MustCompile(frame + `(=== RUN|--- FAIL:|--- SKIP:) +(Benchmark\S*)`)
	resultTail = regexp.MustCompile(`^(-\d+)? *\t *\d+(?:\t *([\d.]+) ns/op)?(?:\t|$)`)
)

func (r *roll) read(line string) {
	if strings.HasSuffix(line, frame+"PASS") || strings.HasSuffix(line, frame+"FAIL") {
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
		r.census[name] = &sighting{fate: skipped}
	default:
		for below, s := range r.census {
			if isBelow(below, name) && s.fate == failed {
				return // it only passes that failure on
			}
		}
		r.census[name] = &sighting{fate: failed, why: excerpt(r.said.String())}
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
	r.said = transcript{}
	r.onStart(name)
}

func (r *roll) result(printed, nsPerOp string) {
	s := r.census[r.current]
	if s == nil {
		s = &sighting{fate: ran}
		r.census[r.current] = s
	}
	s.results = append(s.results, printed)
	s.nsPerOp, _ = strconv.ParseFloat(nsPerOp, 64) // a benchmark may report no time
	s.wall = time.Since(r.began[r.current])
	for above := r.current; above != ""; {
		above = parent(above)
		s.wall += r.setUp[above]
	}
}
