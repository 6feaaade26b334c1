package ab

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// A repository is the user's, and is only read.
type repository struct {
	root    string
	env     []string        // that git needs to find it
	base    string          // the merge base
	ignored map[string]bool // files, and folders that are repositories of their own, from the root
}

func (r *repository) git(ctx context.Context, args ...string) (string, error) {
	return output(command(ctx, r.root, r.env, "git", args...))
}

func findRepository(ctx context.Context, dir, ref string) (*repository, error) {
	r := &repository{root: dir, ignored: map[string]bool{}}
	root, err := r.git(ctx, "rev-parse", "--show-toplevel")
	if gitDir := os.Getenv("GIT_DIR"); err != nil && gitDir != "" { // a working tree that is kept apart from its repository
		r.env = []string{"GIT_DIR=" + realPath(gitDir), "GIT_WORK_TREE=" + realPath(os.Getenv("GIT_WORK_TREE"))}
		root, err = r.git(ctx, "rev-parse", "--show-toplevel")
	}
	if err != nil {
		return nil, fmt.Errorf("ab needs a git working tree: %w", err)
	}
	r.root = realPath(filepath.FromSlash(root))
	if err := r.findBase(ctx, ref); err != nil {
		return nil, err
	}
	ignored, err := r.git(ctx, "ls-files", "-z", "--others", "--ignored", "--exclude-standard")
	for name := range strings.FieldsFuncSeq(ignored, func(c rune) bool { return c == 0 }) {
		r.ignored[filepath.Clean(filepath.FromSlash(name))] = true
	}
	return r, err
}

func (r *repository) findBase(ctx context.Context, ref string) error {
	commit, err := r.git(ctx, "rev-parse", "--verify", "--quiet", "--end-of-options", ref+"^{commit}")
	if err != nil {
		err = fmt.Errorf("git knows no commit %q", ref)
	} else if r.base, err = r.git(ctx, "merge-base", commit, "HEAD"); err != nil {
		err = fmt.Errorf("%q and HEAD have no commit in common", ref)
	}
	if shallow, _ := r.git(ctx, "rev-parse", "--is-shallow-repository"); err != nil && shallow == "true" {
		err = fmt.Errorf("%w. This is a shallow clone: deepen it with \"git fetch --unshallow\" and fetch the base, or set \"fetch-depth: 0\" on actions/checkout", err)
	}
	return err
}

func (r *repository) tracks(ctx context.Context, path string) bool {
	_, err := r.git(ctx, "--literal-pathspecs", "ls-files", "--error-unmatch", "--", path)
	return err == nil
}

// export writes the base's files, and its submodules', into a folder. It goes through an index
// of its own, so the repository does not change, and unlike git archive it leaves nothing out.
func (r *repository) export(ctx context.Context, into, scratch string) error {
	index := filepath.Join(scratch, "index")
	if err := errors.Join(os.RemoveAll(index), os.MkdirAll(into, 0o755)); err != nil {
		return err
	}
	private := func(args ...string) (string, error) {
		return output(command(ctx, r.root, slices.Concat(r.env, []string{"GIT_INDEX_FILE=" + index}), "git", append([]string{
			"-c", "core.sparseCheckout=false", "-c", "core.splitIndex=false", "-c", "core.fsmonitor=false",
			"-c", "core.hooksPath=" + scratch, "-c", "submodule.recurse=false",
		}, args...)...))
	}
	if _, err := private("read-tree", r.base); err != nil {
		return err
	}
	if _, err := private("checkout-index", "--all", "--prefix="+filepath.ToSlash(into)+"/"); err != nil {
		return err
	}
	entries, err := private("ls-files", "--stage", "-z")
	for entry := range strings.SplitSeq(entries, "\x00") {
		info, path, _ := strings.Cut(entry, "\t")
		fields := strings.Fields(info)
		if isSubmodule := len(fields) == 3 && fields[0] == "160000"; err == nil && isSubmodule && exists(filepath.Join(r.root, path, ".git")) {
			submodule := &repository{root: filepath.Join(r.root, path), base: fields[1]}
			err = submodule.export(ctx, filepath.Join(into, path), scratch)
		}
	}
	return err
}
