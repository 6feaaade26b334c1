package ab

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"golang.org/x/perf/benchfmt"

	"github.com/spinwright/spinwright/internal/gate/benchin"
	"github.com/spinwright/spinwright/internal/gate/compare"
)

// A sample is what one process measured.
type sample struct {
	text       []byte // its results, without whatever else it printed
	set        *compare.Set
	iterations int
	nsPerOp    float64
	wall       time.Duration
}

var errNoResult = errors.New("no result")

// takeSample runs one benchmark on one side.
func (e *experiment) takeSample(ctx context.Context, b *benchmark, side, layout int, limit time.Duration, flags ...string) (*sample, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, limit, errTimeout)
	defer cancel()
	var out transcript
	began := time.Now()
	err := e.run(ctx, process{b.pkg, side, layout, append([]string{"-test.bench=" + exactly(b.name), "-test.skip=" + e.flags.skip}, flags...), &out})
	s := &sample{wall: time.Since(began)}
	if err != nil && ctx.Err() != nil {
		return nil, err
	}
	text := out.String()
	if err == nil && !strings.Contains(text, b.name) {
		return nil, errNoResult
	}
	if err == nil {
		err = s.read(text, b.pkg.path, b.seen[side%trees].results)
	}
	if err != nil && !errors.Is(err, errNoResult) {
		return nil, errors.New(describeFailure(err, text))
	}
	return s, err
}

// read keeps the results with these names. A pattern also selects any with a slash and more in theirs.
func (s *sample) read(text, pkg string, names []string) error {
	var header, results bytes.Buffer
	notes, err := benchin.Read("its output", strings.NewReader(text), benchin.Handler{
		Config: func(key, value string) error {
			if slices.Contains([]string{"goos", "goarch", "cpu"}, key) && !bytes.Contains(header.Bytes(), []byte(key+": ")) {
				fmt.Fprintf(&header, "%s: %s\n", key, value)
			}
			return nil
		},
		Result: func(_ string, r *benchfmt.Result) error {
			if slices.Contains(names, "Benchmark"+string(r.Name)) {
				s.addResult(&results, r)
			}
			return nil
		},
	})
	switch {
	case errors.Is(err, benchin.ErrNoResults), err == nil && results.Len() == 0:
		return errNoResult
	case err != nil:
		return err
	}
	fmt.Fprintf(&header, "pkg: %s\n", pkg)
	for _, meta := range notes.Units {
		fmt.Fprintf(&header, "Unit %s %s=%s\n", meta.OrigUnit, meta.Key, meta.Value)
	}
	s.text = append(header.Bytes(), results.Bytes()...)
	s.set, err = compare.Read(pkg, bytes.NewReader(s.text))
	return err
}

func (s *sample) addResult(to *bytes.Buffer, r *benchfmt.Result) {
	s.iterations = max(1, r.Iters)
	fmt.Fprintf(to, "Benchmark%s\t%d", r.Name, r.Iters)
	for _, v := range r.Values {
		if v.OrigUnit != "" {
			v.Value, v.Unit = v.OrigValue, v.OrigUnit
		}
		if v.Unit == "ns/op" {
			s.nsPerOp = max(s.nsPerOp, v.Value)
		}
		fmt.Fprintf(to, "\t%v %s", v.Value, v.Unit)
	}
	to.WriteByte('\n')
}

// round adds one sample of b on each side, or sets b aside. Its error is ctx's cause.
func (e *experiment) round(ctx context.Context, b *benchmark) error {
	layout := b.nextLayout()
	for b.problem == "" {
		samples, errs := e.sampleSides(ctx, b, layout)
		switch {
		case ctx.Err() != nil && errors.Join(errs[:]...) != nil:
			return context.Cause(ctx)
		case errors.Is(errors.Join(errs[:]...), errTimeout) && e.isGuessing(b):
			b.cautious, b.iterations = true, 1
		case errors.Join(errs[:]...) != nil:
			e.setAside(b, errs)
		case e.adjust(b, samples):
			e.keep(b, layout, samples)
			return nil
		}
	}
	return nil
}

// nextLayout returns the one that b has used least.
func (b *benchmark) nextLayout() int {
	uses := make([]int, b.pkg.layouts)
	for _, r := range b.rounds {
		uses[r.Layout]++
	}
	return slices.Index(uses, slices.Min(uses))
}

// sampleSides runs the sides in a random order. One that outlasts its limit gets a second chance.
func (e *experiment) sampleSides(ctx context.Context, b *benchmark, layout int) (samples [sides]*sample, errs [sides]error) {
	withControl := b.onBothSides() && (b.suspect && len(b.rounds)%2 == 1 || len(b.rounds) == 1)
	for _, side := range rand.Perm(sides) {
		if !b.runsOn(side) || side == control && !withControl {
			continue
		}
		try := func() {
			samples[side], errs[side] = e.takeSample(ctx, b, side, layout, e.limit(b, side), "-test.benchtime="+e.benchtime(b))
		}
		try()
		timedOut := errors.Is(errs[side], errTimeout)
		if timedOut && (side == work || len(b.rounds) > 0) && !e.isGuessing(b) {
			try()
		}
		// The base still runs after the working tree has failed, since it may fail too.
		if errs[side] != nil && (side != work || timedOut && e.isGuessing(b)) {
			break
		}
	}
	return samples, errs
}

func (e *experiment) setAside(b *benchmark, errs [sides]error) {
	side := base
	if errs[base] == nil {
		if side = control; errs[control] == nil {
			side = work
		}
	}
	switch err := errs[side]; {
	case errors.Is(err, errNoResult):
		b.problem, b.note = compare.UnstableName, "it gave no result: its name changes from run to run, or it skips now and then"
	case errors.Is(err, errTimeout) && side == work:
		e.blameTimeout(b, e.limit(b, work), b.wall[base])
	case errors.Is(err, errTimeout):
		b.problem, b.note = compare.TooSlow, fmt.Sprintf("on the base it did not end in %v", roundTime(e.limit(b, base)))
	default:
		e.blame(b, side%trees, err.Error())
	}
}

func (e *experiment) keep(b *benchmark, layout int, samples [sides]*sample) {
	var sets [sides]*compare.Set
	for side, s := range samples {
		if s != nil {
			sets[side] = s.set
			e.results[side] = append(e.results[side], s.text...)
		}
	}
	b.rounds = append(b.rounds, compare.Round{Layout: layout, Old: sets[base], New: sets[work], Control: sets[control]})
}
