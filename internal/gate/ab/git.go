package ab

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"
)

// command prepares a program that is interrupted, and then killed, when ctx ends.
func command(ctx context.Context, dir string, env []string, name string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, name, args...)
	cmd.Dir = dir
	cmd.Env = append(cmd.Environ(), env...)
	cmd.Cancel = func() error {
		if cmd.Process.Signal(os.Interrupt) != nil {
			return cmd.Process.Kill()
		}
		return nil
	}
	cmd.WaitDelay = time.Second
	return cmd
}

// output runs a command and returns its standard output. An error carries its standard error.
func output(cmd *exec.Cmd) (string, error) {
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil && stderr.Len() > 0 {
		err = errors.New(strings.TrimSpace(stderr.String()))
	}
	return strings.TrimSuffix(string(out), "\n"), err
}

func git(ctx context.Context, dir string, env []string, args ...string) (string, error) {
	return output(command(ctx, dir, env, "git", args...))
}

// A repository is the user's, and is only read.
type repository struct {
	root   string
	prefix string // of the current folder
	base   string // the merge base
}

func findBase(ctx context.Context, dir, ref string) (r repository, err error) {
	if r.root, err = git(ctx, dir, nil, "rev-parse", "--show-toplevel"); err != nil {
		return r, fmt.Errorf("ab needs a git working tree: %w", err)
	}
	if r.prefix, err = git(ctx, dir, nil, "rev-parse", "--show-prefix"); err != nil {
		return r, err
	}
	commit, err := git(ctx, dir, nil, "rev-parse", "--verify", "--quiet", "--end-of-options", ref+"^{commit}")
	if err != nil {
		err = fmt.Errorf("git knows no commit %q", ref)
	} else if r.base, err = git(ctx, dir, nil, "merge-base", commit, "HEAD"); err != nil {
		err = fmt.Errorf("%q and HEAD have no commit in common", ref)
	}
	if shallow, _ := git(ctx, dir, nil, "rev-parse", "--is-shallow-repository"); err != nil && shallow == "true" {
		err = fmt.Errorf("%w. This is a shallow clone: deepen it with \"git fetch --unshallow\" and fetch the base, or set \"fetch-depth: 0\" on actions/checkout", err)
	}
	return r, err
}

// export writes a commit's files, and its submodules', into a folder. It goes
// through an index of its own, so the repository does not change, and unlike git
// archive it leaves nothing out.
func export(ctx context.Context, root, commit, into, scratch string) error {
	index := filepath.Join(scratch, "index")
	if err := errors.Join(os.RemoveAll(index), os.MkdirAll(into, 0o755)); err != nil {
		return err
	}
	env := []string{"GIT_INDEX_FILE=" + index}
	private := func(args ...string) (string, error) {
		return git(ctx, root, env, append([]string{
			"-c", "core.sparseCheckout=false", "-c", "core.splitIndex=false", "-c", "core.fsmonitor=false",
			"-c", "core.hooksPath=" + scratch, "-c", "submodule.recurse=false",
		}, args...)...)
	}
	if _, err := private("read-tree", commit); err != nil {
		return err
	}
	if _, err := private("checkout-index", "--all", "--prefix="+filepath.ToSlash(into)+"/"); err != nil {
		return err
	}
	entries, err := private("ls-files", "--stage", "-z")
	for entry := range strings.SplitSeq(entries, "\x00") {
		info, path, _ := strings.Cut(entry, "\t")
		if fields := strings.Fields(info); err == nil && len(fields) == 3 && fields[0] == "160000" {
			if _, absent := os.Stat(filepath.Join(root, path, ".git")); absent == nil {
				err = export(ctx, filepath.Join(root, path), fields[1], filepath.Join(into, path), scratch)
			}
		}
	}
	return err
}
