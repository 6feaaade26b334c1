package child

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/spinwright/spinwright/internal/test/testkit"
)

// strays starts one process in the group, one that ignores SIGTERM, and one that leaves the group. Each writes its number.
const strays = `sleep 600 & echo $! >>pids; (trap '' TERM; exec sleep 600) & echo $! >>pids; setsid sleep 600 & echo $! >>pids; `

const inDir = "SHELL_TEST_DIR"

func TestMain(m *testing.M) {
	if dir := os.Getenv(inDir); dir != "" {
		_, _ = Shell(context.Background(), dir, nil, strays+"wait", io.Discard)
	}
	m.Run()
}

func started(dir string) []string {
	text, _ := os.ReadFile(filepath.Join(dir, "pids"))
	return strings.Fields(string(text))
}

// allGone takes a process that nobody has reaped for gone.
func allGone(dir string) bool {
	for _, pid := range started(dir) {
		if command, _ := os.ReadFile("/proc/" + pid + "/cmdline"); len(command) > 0 {
			return false
		}
	}
	return len(started(dir)) == 3
}

func TestShellLeavesNothingBehind(t *testing.T) {
	t.Run("when it fails", func(t *testing.T) {
		t.Parallel()
		var out strings.Builder
		dir := t.TempDir()
		_, err := Shell(t.Context(), dir, []string{"WORD=hello"}, strays+"echo $WORD; exit 7", &out)
		if testkit.ErrorHas(t, err, "status 7"); !allGone(dir) || out.String() != "hello\n" {
			t.Errorf("some of %v live, or it said %q", started(dir), &out)
		}
	})
	t.Run("when it is cancelled", func(t *testing.T) {
		t.Parallel()
		dir := t.TempDir()
		ctx, cancel := context.WithCancel(t.Context())
		_, err := Shell(ctx, dir, nil, strays+"echo; wait", &Lines{Each: func([]byte) { cancel() }})
		if !errors.Is(err, context.Canceled) || !allGone(dir) {
			t.Errorf("%v, with %v", err, started(dir))
		}
	})
	t.Run("when its caller is killed", func(t *testing.T) {
		t.Parallel()
		dir := t.TempDir()
		caller := testkit.Self(t, []string{inDir + "=" + dir})
		testkit.Must(t, caller.Start())
		testkit.Eventually(t, "the strays", func() bool { return len(started(dir)) == 3 })
		testkit.Must(t, caller.Process.Kill())
		_ = caller.Wait()
		testkit.Eventually(t, "their end", func() bool { return allGone(dir) })
	})
}
