package contract

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/spinwright/spinwright/internal/test/testkit"
)

func TestModels(t *testing.T) {
	spin, cc := testkit.Tool(t, "spin"), testkit.Tool(t, "cc")
	for _, m := range []struct{ file, defines, failure string }{
		{"lwlock.pml", "", ""},
		{"lwlock.pml", "-DNO_SECOND_TRY", "invalid end state"},
		{"lwlock.pml", "-DNO_PASSING_ON", "pan:1:"},
		{"wal.pml", "-DWAY=2", ""},
		{"wal.pml", "-DWAY=3", ""},
		{"wal.pml", "-DWAY=2 -DNO_PUBLISH", "invalid end state"},
		{"wal.pml", "-DWAY=3 -DNO_PUBLISH", "invalid end state"},
		{"wal.pml", "-DWAY=2 -DNO_CLEAR", "assertion violated"},
	} {
		t.Run(m.file+" "+m.defines, func(t *testing.T) {
			t.Parallel()
			dir := t.TempDir()
			var out []byte
			for _, args := range [][]string{
				append(append([]string{spin}, strings.Fields(m.defines)...), "-a", filepath.Join(testkit.Root(), "models", m.file)),
				{cc, "-DSAFETY", "-w", "-o", "pan", "pan.c"},
				{filepath.Join(dir, "pan"), "-m100000", "-n"},
			} {
				cmd := exec.Command(args[0], args[1:]...)
				cmd.Dir = dir
				var err error
				if out, err = cmd.CombinedOutput(); err != nil {
					t.Fatalf("%s: %v\n%s", args[0], err, out)
				}
			}
			if m.failure != "" {
				testkit.Has(t, string(out), "errors: 1", m.failure)
			} else if testkit.Has(t, string(out), "errors: 0"); strings.Contains(string(out), "not completed") || strings.Contains(string(out), "too small") {
				t.Errorf("the search was cut short:\n%s", out)
			}
		})
	}
}
