// Probe detects the CPU, measures which synchronisation primitives win on it,
// and compares Go benchmark results. Run "probe --help".
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"runtime/debug"
	"slices"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/spinwright/spinwright/internal/probe/workload"
	"github.com/spinwright/spinwright/internal/sys/textin"
)

// Exit codes.
const (
	exitFine         = 0
	exitFailed       = 1 // a regression or a failed check
	exitUsage        = 2 // bad usage or input
	exitInconclusive = 3
)

// An exitError chooses the exit code. Any other error is bad usage or input.
type exitError struct {
	code int
	error
}

func exit(code int, message string) error { return exitError{code, errors.New(message)} }

// An app is one invocation.
type app struct {
	args           []string
	stdin          io.Reader
	stdout, stderr io.Writer
}

func main() {
	workload.ServeIfWorker(workload.All)
	os.Exit((&app{os.Args[1:], os.Stdin, os.Stdout, os.Stderr}).main(context.Background()))
}

func (a *app) command() *cobra.Command {
	root := a.rootCommand()
	root.Version = version()
	root.SilenceErrors, root.SilenceUsage = true, true
	root.SetArgs(append([]string{}, a.args...))
	root.SetOut(a.stdout)
	root.SetErr(a.stderr)
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w\nThe flags of %s are:\n%s", err, cmd.CommandPath(), strings.TrimRight(cmd.Flags().FlagUsages(), "\n"))
	})
	root.AddCommand(a.cpuCommand(), a.listCommand(), a.runCommand(), a.reportCommand(),
		a.compareCommand(), a.abCommand(), a.tryCommand(), a.checkCommand(), a.coresCommand(), a.emitCommand())
	return root
}

func (a *app) main(ctx context.Context) int {
	err := a.command().ExecuteContext(ctx)
	if err == nil {
		return exitFine
	}
	a.warn(err.Error())
	if e, ok := errors.AsType[exitError](err); ok {
		return e.code
	}
	return exitUsage
}

// interruptible returns a context that the first Ctrl-C cancels. The second ends the program.
func interruptible(cmd *cobra.Command) (context.Context, context.CancelFunc) {
	ctx, stop := signal.NotifyContext(cmd.Context(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop)
	return ctx, stop
}

func (a *app) warn(message string) {
	lines := strings.Split(strings.ReplaceAll(message, "\t", " "), "\n")
	for i := range lines {
		lines[i] = textin.Printable(lines[i])
	}
	fmt.Fprintln(a.stderr, "probe:", strings.Join(lines, "\n"))
}

func (a *app) print(text string, err error) error {
	if err == nil {
		_, err = io.WriteString(a.stdout, text)
	}
	return err
}

// release is set by the release build.
var release string

func version() string {
	if info, ok := debug.ReadBuildInfo(); release == "" && ok && strings.HasPrefix(info.Main.Version, "v") {
		return info.Main.Version
	}
	if release == "" {
		return "devel"
	}
	return release
}

// A choice is a flag with a fixed set of values, of which the first is the default.
type choice struct {
	value   string
	allowed []string
}

func (c *choice) String() string { return c.value }
func (c *choice) Type() string   { return strings.Join(c.allowed, "|") }

func (c *choice) Set(value string) error {
	if !slices.Contains(c.allowed, value) {
		return fmt.Errorf("want one of %s", strings.Join(c.allowed, ", "))
	}
	c.value = value
	return nil
}

func formatFlag(cmd *cobra.Command, more ...string) *string {
	c := &choice{"table", append([]string{"table", "json", "markdown"}, more...)}
	cmd.Flags().Var(c, "format", "how to print the result")
	complete(cmd, "format", c.allowed...)
	return &c.value
}

func complete(cmd *cobra.Command, flag string, values ...string) {
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc(flag, cobra.FixedCompletions(values, cobra.ShellCompDirectiveNoFileComp)))
}
