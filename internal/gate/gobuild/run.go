package gobuild

import (
	"context"
	"errors"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"

	"github.com/spinwright/spinwright/internal/gate/child"
)

// A Launch is one run of one binary.
type Launch struct {
	Side, Layout int
	Flags        []string // they win over the user's
	// A run that has a tool to run under, or more environment, is no sample. It writes none of the profiles that the user asked for.
	Tool, Env []string
}

// Run runs a binary in its package's folder, as go test would, but for the tests. The
// profiles that the user asked for are the new side's. If ctx ends first, it returns the cause.
func (b *Builder) Run(ctx context.Context, pair *Pair, l Launch, out io.Writer) error {
	p := pair.Sides[l.Side]
	var outputs []string
	if l.Tool == nil && l.Env == nil {
		outputs = b.outputFlags([Sides]string{Old: b.scratch}[l.Side])
	}
	args := slices.Concat(b.wrapper, l.Tool, []string{p.Binary(l.Layout), "-test.run=^$", "-test.paniconexit0"}, b.run, outputs, l.Flags, b.own)
	cmd := child.Command(ctx, p.Dir, slices.Concat(p.module.env, l.Env), args[0], args[1:]...)
	child.KillWhole(cmd)
	cmd.Stdout, cmd.Stderr = out, out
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

// Debug returns an environment variable that adds a setting to the user's GODEBUG.
func Debug(setting string) string {
	return "GODEBUG=" + strings.TrimPrefix(os.Getenv("GODEBUG")+","+setting, ",")
}
