package ab

import (
	"context"
	"errors"
	"io"
	"maps"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"
)

var (
	errTimeout   = errors.New("it did not end")
	errOutOfTime = errors.New("--time is up")
)

// A process is one run of a test binary, in its package's folder, as go test runs it.
type process struct {
	pkg          *testPackage
	side, layout int
	flags        []string // they win over the user's
	out          io.Writer
}

// run returns the cause if ctx ends first.
func (e *experiment) run(ctx context.Context, p process) error {
	tree := p.side
	if p.side == control {
		tree, p.layout = base, (p.layout+1)%p.pkg.layouts
	}
	b := p.pkg.sides[tree]
	args := slices.Concat(e.flags.wrapper, []string{b.binary(p.layout), "-test.run=^$", "-test.paniconexit0"},
		e.flags.run, e.outputFlags(tree), p.flags, e.flags.own)
	cmd := command(ctx, b.dir, b.module.env, args[0], args[1:]...)
	killWhole(cmd)
	cmd.Stdout, cmd.Stderr = p.out, p.out
	cmd.WaitDelay = 50 * time.Millisecond // for a child that it left running, which has the same output
	err := cmd.Run()
	switch {
	case errors.Is(err, exec.ErrWaitDelay):
		return nil
	case err != nil && ctx.Err() != nil:
		return context.Cause(ctx)
	}
	return err
}

// outputFlags leaves the user the profiles of the working tree's last sample. The base writes its own aside.
func (e *experiment) outputFlags(tree int) (flags []string) {
	dir := from(e.flags.dir, e.flags.outputs["outputdir"])
	if tree == base {
		dir = e.scratch
	}
	for _, name := range slices.Sorted(maps.Keys(e.flags.outputs)) {
		path := e.flags.outputs[name]
		if tree == base {
			path = filepath.Join(dir, name)
		}
		if name != "outputdir" {
			flags = append(flags, "-test."+name+"="+path)
		}
	}
	return append(flags, "-test.outputdir="+dir)
}

// withDeadline ends a little after --time, so that a sample that is under way can finish.
func (e *experiment) withDeadline(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithDeadlineCause(ctx, e.start.Add(e.Time+e.Time/20), errOutOfTime)
}

// patience is how long one run of a benchmark may take. One that needs more cannot have enough samples.
func (e *experiment) patience() time.Duration {
	const stall = time.Second // that a busy machine may add to anything
	return max(e.Time/10, min(stall, e.Time/4))
}

// exactly returns a pattern that selects a benchmark, and any below it.
func exactly(name string) string {
	parts := strings.Split(name, "/")
	for i, part := range parts {
		parts[i] = "^" + regexp.QuoteMeta(part) + "$"
	}
	return strings.Join(parts, "/")
}

// A transcript keeps the start and the end of a process's output. Results are in those, however much is logged between.
type transcript struct{ head, tail []byte }

const transcriptPart = 256 << 10 // so that no line is over the reader's limit

func (t *transcript) Write(data []byte) (int, error) {
	n := min(len(data), transcriptPart-len(t.head))
	t.head, t.tail = append(t.head, data[:n]...), append(t.tail, data[n:]...)
	if len(t.tail) > 2*transcriptPart {
		t.tail = slices.Clone(t.tail[len(t.tail)-transcriptPart:])
	}
	return len(data), nil
}

func (t *transcript) String() string { return string(t.head) + string(t.tail) }

func describeFailure(err error, text string) string { return err.Error() + excerpt(text) }

// excerpt gives the part of a failure's output that is likeliest to say why, on lines of its own.
func excerpt(text string) string {
	const most = 1500
	text = strings.ReplaceAll(text, frame, "")
	for _, marker := range []string{"panic: ", "fatal error: ", "flag provided but not defined"} {
		if at := strings.Index(text, marker); at >= 0 {
			text = text[at:min(len(text), at+most)]
			text, _, _ = strings.Cut(text, "\nUsage of ")
			break
		}
	}
	return "\n" + strings.TrimSpace(text[max(0, len(text)-most):])
}
