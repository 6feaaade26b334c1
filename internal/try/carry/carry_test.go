package carry

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/spinwright/spinwright"
	"github.com/spinwright/spinwright/internal/test/fixture"
	"github.com/spinwright/spinwright/internal/test/testkit"
)

// program prints all that a go line or a dependency's version decides. Its import and its statement may use the library.
const program = `package main

import ("fmt"; "runtime/debug"; %s)

func main() {
	%s
	var last []*int
	for i := 0; i < 2; i++ { last = append(last, &i) }
	fmt.Println("shared loop variable:", last[0] == last[1])
	info, _ := debug.ReadBuildInfo()
	for _, s := range info.Settings { if s.Key == "DefaultGODEBUG" { fmt.Println(s.Value) } }
	for _, d := range info.Deps { if d.Path != "` + Carried + `" { fmt.Println(d.Path, d.Version) } }
}
`

func goIn(t *testing.T, dir string, env []string, args ...string) string {
	t.Helper()
	cmd := exec.Command("go", args...)
	cmd.Dir = dir
	cmd.Env = slices.Concat(cmd.Environ(), []string{"GOFLAGS=", "GOPROXY=off"}, env)
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("go %s: %s", strings.Join(args, " "), out)
	}
	return string(out)
}

func overlayFlag(t *testing.T, files map[string][]byte) string {
	dir, overlay := t.TempDir(), struct{ Replace map[string]string }{map[string]string{}}
	for path, text := range files {
		overlay.Replace[path] = filepath.Join(dir, fmt.Sprint(len(overlay.Replace)))
		testkit.Must(t, os.WriteFile(overlay.Replace[path], text, 0o600))
	}
	text, err := json.Marshal(overlay)
	testkit.Must(t, err)
	testkit.Must(t, os.WriteFile(filepath.Join(dir, "overlay"), text, 0o600))
	return "-overlay=" + filepath.Join(dir, "overlay")
}

func TestSlowTheCopyChangesNothingElse(t *testing.T) {
	testkit.Slow(t)
	root := fixture.Unpack(t, "testdata/modules.txtar")
	t.Cleanup(fixture.Unchanged(t, root))
	for _, name := range []string{"old", "lineless", "recent", "vendored", "work/a", "workvendored/a"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			dir := filepath.Join(root, name)
			main := filepath.Join(dir, "main.go")
			want := goIn(t, dir, nil, "run", overlayFlag(t, map[string][]byte{main: fmt.Appendf(nil, program, "", "")}), ".")

			var target Target
			testkit.Must(t, json.Unmarshal([]byte(goIn(t, dir, nil, append([]string{"env", "-json"}, Settings...)...)), &target.Env))
			w, err := Install(spinwright.Source(), target, t.TempDir())
			testkit.Must(t, err)
			w.Overlay[main] = fmt.Appendf(nil, program, `"`+Carried+`/tas"; "`+Carried+`/lwlock"`, "new(tas.Mutex).Lock(); new(lwlock.Sharded).RLock()")
			got := goIn(t, dir, w.Env, slices.Concat([]string{"run", overlayFlag(t, w.Overlay)}, w.Flags, []string{"."})...)
			if got != want || w.Vendored != strings.Contains(name, "vendored") {
				t.Errorf("vendored: %t; without the copy:\n%swith it:\n%s", w.Vendored, want, got)
			}
		})
	}
}

// This fails when tas or lwlock begins to use a package that is not embedded, or a name that has no stand-in.
func TestSlowTheCopyIsWhole(t *testing.T) {
	testkit.Slow(t)
	testkit.Tool(t, "go")
	dir := t.TempDir()
	testkit.Must(t, writeLibrary(spinwright.Source(), dir, "1.16", true))
	for _, env := range [][]string{{"GOARCH=amd64", "GOFLAGS=-tags=lockdebug"}, {"GOARCH=arm64"}} {
		goIn(t, dir, append(env, "CGO_ENABLED=0", "GOWORK=off"), "build", "./tas", "./lwlock")
	}
}

func TestRefusals(t *testing.T) {
	for want, change := range map[string][2]string{
		"modules are turned off": {"GOMOD", ""}, "there is no go.mod": {"GOMOD", os.DevNull},
		"GOTOOLCHAIN=go1.26.0": {"GOVERSION", "go1.25.3 X:something"}, "unset GOOS and GOARCH": {"GOOS", "other"},
	} {
		env := map[string]string{"GOMOD": "go.mod", "GOVERSION": runtime.Version(), "GOOS": runtime.GOOS, "GOARCH": runtime.GOARCH}
		env[change[0]] = change[1]
		_, err := Install(spinwright.Source(), Target{Env: env}, t.TempDir())
		testkit.ErrorHas(t, err, want)
	}
}

func FuzzReadVendored(f *testing.F) {
	f.Add("## workspace\n# a.com/b v1.0.0 => ../b\n## explicit; go 1.21\na.com/b\n# a.com/b => ../b\n## go")
	f.Fuzz(func(t *testing.T, list string) {
		modules := readVendored(list)
		for _, m := range modules {
			if len(strings.Fields(m.path+" "+m.version)) != 2 || !strings.Contains(list, m.path) || !strings.Contains(list, m.goLine) {
				t.Errorf("%+v", m)
			}
		}
		if saved := readVendored(strings.ReplaceAll(list, "\n", "\r\n")); !slices.Equal(saved, modules) {
			t.Errorf("%v, but with CRLF %v", modules, saved)
		}
	})
}
