// Package testkit has the helpers that tests share.
package testkit

import (
	"bytes"
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/spinwright/spinwright/internal/sys/race"
)

// Patience is how long a test waits before it calls something a hang. It is no speed target.
const Patience = 90 * time.Second

// Scale shrinks a count under -short and -race.
func Scale(n int) int {
	if testing.Short() || race.Enabled {
		return max(1, n/10)
	}
	return n
}

// Parallel runs f(0) … f(n-1) at once, and fails if they hang.
func Parallel(t *testing.T, n int, f func(id int)) {
	t.Helper()
	var wg sync.WaitGroup
	begin, done := make(chan struct{}), make(chan struct{})
	for id := range n {
		wg.Go(func() { <-begin; f(id) })
	}
	close(begin)
	go func() { wg.Wait(); close(done) }()
	select {
	case <-done:
	case <-time.After(Patience):
		t.Fatalf("hang: %d goroutines did not all finish in %v", n, Patience)
	}
}

// Hammer calls f from n goroutines, at least ops times each, and for long
// enough that they overlap on different CPUs. It returns the number of calls.
func Hammer(t *testing.T, n, ops int, f func(id int)) (calls int) {
	t.Helper()
	counts := make([]int, n)
	start := time.Now()
	Parallel(t, n, func(id int) {
		for counts[id] == 0 || time.Since(start) < 25*time.Millisecond {
			for range Scale(ops) {
				f(id)
			}
			counts[id] += Scale(ops)
		}
	})
	for _, c := range counts {
		calls += c
	}
	return calls
}

// Eventually waits for a condition.
func Eventually(t *testing.T, what string, cond func() bool) {
	t.Helper()
	for start := time.Now(); !cond(); time.Sleep(200 * time.Microsecond) {
		if time.Since(start) > Patience {
			t.Fatalf("hang: still waiting for %s", what)
		}
	}
}

// Panics checks that f panics with a message that contains want.
func Panics(t *testing.T, want string, f func()) {
	t.Helper()
	defer func() {
		t.Helper()
		if got := fmt.Sprint(recover()); !strings.Contains(got, want) {
			t.Errorf("panic = %s, want one with %q", got, want)
		}
	}()
	f()
}

// Must fails the test on an error.
func Must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// ErrorHas checks that err's message contains every part.
func ErrorHas(t *testing.T, err error, parts ...string) {
	t.Helper()
	if err == nil {
		t.Errorf("no error, want one with %q", parts)
		return
	}
	Has(t, err.Error(), parts...)
}

// Has checks that text contains every part.
func Has(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("no %q in:\n%.3000s", part, text)
		}
	}
}

// NoAllocs checks that f allocates nothing.
func NoAllocs(t *testing.T, f func()) {
	t.Helper()
	if n := testing.AllocsPerRun(200, f); n != 0 && !race.Enabled && !isPatrolled {
		t.Errorf("%v allocations a call, want none", n)
	}
}

// Root returns the module's folder.
func Root() string { return root }

// root is found at start-up, before any test has changed folder.
var root = func() string {
	start, _ := filepath.Abs(".")
	for dir := start; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			return dir
		}
	}
	return start
}()

// Tool returns the path of a program that a slow test needs. It skips the test
// under -short, and if the program is missing, unless NEED_TOOLS is set.
func Tool(t *testing.T, name string) string {
	t.Helper()
	if testing.Short() {
		t.Skip("runs " + name)
	}
	path, err := exec.LookPath(name)
	if err != nil && os.Getenv("NEED_TOOLS") == "" {
		t.Skip(err)
	}
	Must(t, err)
	trackSources()
	return path
}

// Slow skips a test unless SLOW_TESTS is set. It is for tests that link dozens of binaries, or
// compile the standard library once more. CI finds them by their names, which begin with TestSlow.
func Slow(t *testing.T) {
	t.Helper()
	if !strings.HasPrefix(t.Name(), "TestSlow") {
		t.Fatal("CI would never run this test: its name must begin with TestSlow")
	}
	if os.Getenv("SLOW_TESTS") == "" {
		t.Skip("needs SLOW_TESTS=1")
	}
}

// trackSources looks at every file of the module. go test reuses a result unless a
// file that the test itself touched has changed, and cannot see what a tool reads.
var trackSources = sync.OnceFunc(func() {
	_ = filepath.WalkDir(Root(), func(path string, d fs.DirEntry, err error) error {
		if err == nil && d.Name() == ".git" {
			return fs.SkipDir
		}
		_, _ = os.Stat(path)
		return nil
	})
})

// WithoutSignals runs the test again with preemption by signal turned off, and
// reports whether this is that run. There a collection ends only if every loop
// passes a stack check, so a test of that needs no clock: a fault is a hang.
func WithoutSignals(t *testing.T) bool {
	const setting = "asyncpreemptoff=1"
	if os.Getenv("GODEBUG") == setting {
		return true
	}
	var out bytes.Buffer
	cmd := Self(t, []string{"GODEBUG=" + setting, "GOMAXPROCS=4"}, "-test.run=^"+t.Name()+"$")
	cmd.Stdout, cmd.Stderr = &out, &out
	Must(t, cmd.Start())
	defer time.AfterFunc(Patience/3, func() { _ = cmd.Process.Kill() }).Stop()
	if err := cmd.Wait(); err != nil {
		t.Fatalf("a collection hung: %v\n%s", err, &out)
	}
	return false
}

// CollectDuring runs a garbage collection while another goroutine is in spin, which must loop until
// collected is set. The loop is the caller's, since each call of a function value would pass a stack check.
func CollectDuring(t *testing.T, spin func(collected *atomic.Bool)) {
	t.Helper()
	var started, collected atomic.Bool
	Parallel(t, 2, func(id int) {
		if id == 0 {
			started.Store(true)
			spin(&collected)
			return
		}
		Eventually(t, "the spinner", started.Load)
		runtime.GC()
		collected.Store(true)
	})
}

// Go runs the go command in the module's folder, and returns all that it printed.
func Go(t *testing.T, env []string, args ...string) (string, error) {
	t.Helper()
	cmd := exec.Command(Tool(t, "go"), args...)
	cmd.Dir, cmd.Env = Root(), append(os.Environ(), env...)
	out, err := cmd.CombinedOutput()
	return string(out), err
}

// Self returns a command that runs this test binary again. It skips the test if
// the binary runs under an emulator that the kernel does not know about.
func Self(t testing.TB, env []string, args ...string) *exec.Cmd {
	t.Helper()
	exe, err := os.Executable()
	Must(t, err)
	if runtime.GOOS == "linux" {
		if thread, err := os.Readlink("/proc/thread-self/exe"); err == nil && thread != exe {
			t.Skip("cannot start another process under emulation")
		}
	}
	cmd := exec.Command(exe, args...)
	cmd.Env = append(os.Environ(), env...)
	return cmd
}

// MinimiseBriefly is for a fuzz target with long inputs. The fuzzer shrinks each input that reaches new
// code, by default for up to a minute, and meanwhile tries and counts no others. -fuzzminimizetime still applies.
func MinimiseBriefly(f *testing.F) {
	const name = "test.fuzzminimizetime"
	if limit := flag.Lookup(name); limit.Value.String() == limit.DefValue {
		Must(f, flag.Set(name, "5x"))
	}
}

var update = flag.Bool("update", false, "rewrite golden files")

// Golden compares got with a file, or rewrites the file under -update.
func Golden(t *testing.T, path, got string) {
	t.Helper()
	if *update {
		Must(t, errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(got), 0o644)))
	}
	want, err := os.ReadFile(path)
	Must(t, err)
	gotLines := strings.Split(got, "\n")
	for i, line := range bytes.Split(want, []byte("\n")) {
		if i >= len(gotLines) || gotLines[i] != string(line) || len(got) != len(want) && i == bytes.Count(want, []byte("\n")) {
			t.Fatalf("%s:%d differs (if that is meant, rerun with -update):\nwant %s\ngot  %s", path, i+1, line, gotLines[min(i, len(gotLines)-1)])
		}
	}
}
