// Package checkout turns a revision into a folder. It only reads the user's repository.
package checkout

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/spinwright/spinwright/internal/gate/child"
	"github.com/spinwright/spinwright/internal/gate/paths"
)

// A Revision is a commit of a repository that has a working tree.
type Revision struct {
	Commit  string
	head    string          // the commit that the working tree started from
	root    string          // of the working tree
	env     []string        // that git needs to find it
	ignored map[string]bool // files, and folders that are repositories of their own, from the root
}

func (r *Revision) git(ctx context.Context, args ...string) (string, error) {
	return child.Output(child.Command(ctx, r.root, r.env, "git", args...))
}

// Root returns that of the working tree that a folder is in, or "".
func Root(ctx context.Context, dir string) string {
	r, _ := open(ctx, dir)
	return r.root
}

func open(ctx context.Context, dir string) (*Revision, error) {
	r := &Revision{root: dir, ignored: map[string]bool{}}
	root, err := r.git(ctx, "rev-parse", "--show-toplevel")
	if gitDir := os.Getenv("GIT_DIR"); err != nil && gitDir != "" { // a working tree that is kept apart from its repository
		r.env = []string{"GIT_DIR=" + paths.Real(gitDir), "GIT_WORK_TREE=" + paths.Real(os.Getenv("GIT_WORK_TREE"))}
		root, err = r.git(ctx, "rev-parse", "--show-toplevel")
	}
	if err != nil {
		return new(Revision), fmt.Errorf("ab needs a git working tree: %w", err)
	}
	r.root = paths.Real(filepath.FromSlash(root))
	return r, nil
}

// MergeBase returns the last commit that a reference has in common with HEAD.
func MergeBase(ctx context.Context, dir, ref string) (*Revision, error) {
	r, err := open(ctx, dir)
	if err != nil {
		return nil, err
	}
	if err := r.findBase(ctx, ref); err != nil {
		return nil, err
	}
	if r.head, err = r.git(ctx, "rev-parse", "HEAD"); err != nil {
		return nil, err
	}
	ignored, err := r.git(ctx, "ls-files", "-z", "--others", "--ignored", "--exclude-standard")
	for name := range strings.FieldsFuncSeq(ignored, func(c rune) bool { return c == 0 }) {
		r.ignored[filepath.Clean(filepath.FromSlash(name))] = true
	}
	return r, err
}

func (r *Revision) findBase(ctx context.Context, ref string) error {
	commit, err := r.git(ctx, "rev-parse", "--verify", "--quiet", "--end-of-options", ref+"^{commit}")
	if err != nil {
		err = fmt.Errorf("git knows no commit %q", ref)
	} else if r.Commit, err = r.git(ctx, "merge-base", commit, "HEAD"); err != nil {
		err = fmt.Errorf("%q and HEAD have no commit in common", ref)
	}
	if shallow, _ := r.git(ctx, "rev-parse", "--is-shallow-repository"); err != nil && shallow == "true" {
		err = fmt.Errorf("%w. This is a shallow clone: run \"%s\", or set \"fetch-depth: 0\" on actions/checkout", err, r.deepening(ctx, ref, commit != ""))
	}
	return err
}

// deepening returns the command that gives a shallow clone its history, and a branch that it lacks.
func (r *Revision) deepening(ctx context.Context, ref string, known bool) string {
	const deepen = "git fetch --unshallow"
	listed, _ := r.git(ctx, "remote")
	remotes := strings.Fields(listed)
	if known || len(remotes) == 0 || !branchName.MatchString(ref) || hash.MatchString(ref) {
		return deepen
	}
	if remote, branch, _ := strings.Cut(ref, "/"); slices.Contains(remotes, remote) {
		return fmt.Sprintf("%s %s %s:refs/remotes/%s", deepen, remote, branch, ref)
	}
	if slices.Contains(remotes, "origin") {
		remotes[0] = "origin"
	}
	return fmt.Sprintf("%s %s %s:%[3]s", deepen, remotes[0], ref)
}

var (
	branchName = regexp.MustCompile(`^\w[\w./-]*$`)
	hash       = regexp.MustCompile(`^[0-9a-f]{7,}$`)
)

// export writes the revision's files, and its submodules', into a folder. It goes through an index
// of its own, so the repository does not change. Unlike git archive, it leaves out only what a sparse working tree does.
func (r *Revision) export(ctx context.Context, into, scratch string) error {
	index := filepath.Join(scratch, "index")
	if err := errors.Join(os.RemoveAll(index), os.MkdirAll(into, 0o755)); err != nil {
		return err
	}
	private := func(args ...string) (string, error) {
		return child.Output(child.Command(ctx, r.root, slices.Concat(r.env, []string{"GIT_INDEX_FILE=" + index}), "git", append([]string{
			"-c", "index.sparse=false", "-c", "core.splitIndex=false", "-c", "core.fsmonitor=false",
			"-c", "core.hooksPath=" + scratch, "-c", "submodule.recurse=false",
		}, args...)...))
	}
	// Unlike checkout-index, this fetches what a partial clone lacks in one batch.
	if _, err := private("--work-tree="+into, "read-tree", "--reset", "-u", r.Commit); err != nil {
		return err
	}
	entries, err := private("ls-files", "--stage", "-z")
	for entry := range strings.SplitSeq(entries, "\x00") {
		info, path, _ := strings.Cut(entry, "\t")
		fields := strings.Fields(info)
		if isSubmodule := len(fields) == 3 && fields[0] == "160000"; err == nil && isSubmodule && paths.Exists(filepath.Join(r.root, path, ".git")) {
			submodule := &Revision{root: filepath.Join(r.root, path), Commit: fields[1]}
			err = submodule.export(ctx, filepath.Join(into, path), scratch)
		}
	}
	return err
}
