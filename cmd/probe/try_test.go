package main

import (
	"context"
	"go/format"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/spinwright/spinwright/internal/render"
	"github.com/spinwright/spinwright/internal/test/fixture"
	"github.com/spinwright/spinwright/internal/test/testkit"
)

// inModule enters a new copy of a module. check fails if that has changed, or if probe has left files behind.
func inModule(t *testing.T, name string) (check func()) {
	dir, scratch := fixture.Unpack(t, filepath.Join("testdata", "try", name+".txtar")), t.TempDir()
	t.Chdir(dir)
	t.Setenv("TMPDIR", scratch)
	t.Setenv("GOFLAGS", "-mod=mod") // which lets the go command rewrite go.mod
	checkUnchanged := fixture.Unchanged(t, dir)
	return func() {
		checkUnchanged()
		checkEmpty(t, scratch)
	}
}

func tryJSON(t *testing.T, flags string, code int) (res render.Advice, locks map[string]render.Lock) {
	t.Helper()
	return decodeAdvice(t, probe(t, "try --format json "+flags, code).stdout)
}

func decodeAdvice(t *testing.T, text string) (res render.Advice, locks map[string]render.Lock) {
	t.Helper()
	res, locks = decode[render.Advice](t, text), map[string]render.Lock{}
	for _, l := range res.Locks {
		locks[l.Name] = l
	}
	return res, locks
}

func TestTryWithNothingToGoBy(t *testing.T) {
	defer inModule(t, "bank")()
	testkit.Has(t, probe(t, "try", exitInconclusive).stdout, "b.RunParallel(", "there is no benchmark")
	res, _ := tryJSON(t, "-- -tags mine", exitInconclusive)
	if testkit.Has(t, res.Reason, "no benchmark contends"); len(res.Locks) != 3 || slices.ContainsFunc(res.Locks, render.Lock.Switches) {
		t.Errorf("%+v", res.Locks)
	}
	testkit.Has(t, probe(t, "try --only Acount.mu", exitUsage).stderr, "bank.Account.mu")
}

func TestTryDoesNotTakeASyntaxErrorForNoLocks(t *testing.T) {
	testkit.Tool(t, "go")
	t.Chdir(t.TempDir())
	write(t, "go.mod", "module example.com/m\n")
	write(t, "m.go", "package m\n")
	testkit.Has(t, probe(t, "try", exitInconclusive).stdout, "declares no sync.Mutex")
	write(t, "m.go", "package m\nimport \"sync\"\n/* var mu sync.Mutex\n")
	for _, command := range []string{"try", "try --deadlocks"} {
		testkit.Has(t, probe(t, command, exitUsage).stderr, "example.com/m does not compile", "m.go:3:1: comment not terminated")
	}
}

func TestSlowTryOtherEndings(t *testing.T) {
	testkit.Slow(t)
	defer inModule(t, "bank")()
	testkit.Has(t, probe(t, "try --setting delay=loop -- -tags mine", exitUsage).stderr, "would change nothing")
	for _, after := range []time.Duration{50 * time.Millisecond, 2 * time.Second} {
		ctx, cancel := context.WithTimeout(t.Context(), after)
		testkit.Has(t, probeWith(ctx, "", "try", "--only", "ledger", "--", "-tags", "mine").stderr, "interrupted")
		cancel()
	}
}

func adopt(t *testing.T, commands []string) {
	for _, command := range commands {
		if out, err := exec.Command("sh", "-c", strings.Replace(command, "../spinwright", testkit.Root(), 1)).CombinedOutput(); err != nil {
			t.Fatalf("%s: %s", command, out)
		}
	}
}

func TestSlowTryAdvises(t *testing.T) {
	testkit.Slow(t)
	patch := filepath.Join(t.TempDir(), "swap.diff")
	check := inModule(t, "shop")
	res, locks := tryJSON(t, "--time 10m --patch "+patch+" -- -benchtime 1x", exitFine)
	check()
	for name, want := range map[string]string{"RWMutex": "lwlock.RWMutex", "till": "tas.Mutex", "door": "keep", "idle": "keep"} {
		if l := locks["shop.Shop."+name]; l.Advice != want || l.Hot != (name != "idle") || l.Hot != (l.WaitShare > 0.05) || l.Exported != (name == "RWMutex") {
			t.Errorf("want %s: %+v", want, l)
		}
	}
	if gain := locks["shop.Shop.till"].Gain; gain == nil || gain.Interval[0] < 3.9 || gain.Interval[1] > 4.1 {
		t.Errorf("want a gain of 4: %+v", gain)
	}
	testkit.Has(t, strings.Join(res.Warnings, "\n"), "raises the go line of example.com/shop from 1.20")

	adopt(t, res.Commands)
	source := read(t, "shop.go")
	if formatted, err := format.Source([]byte(source)); err != nil || string(formatted) != source {
		t.Errorf("not formatted:\n%s", source)
	}
	testkit.Has(t, strings.Join(strings.Fields(source), " "), "struct { lwlock.RWMutex till tas.Mutex door, safe, idle sync.Mutex }")

	// It now uses the library, and so reads the setting.
	write(t, "setting_test.go", `package shop
		import ("os"; "testing")
		func BenchmarkSetting(b *testing.B) { crowd(b, func() {}, map[string]float64{"": 1000, "delay=loop": 500, "delay=none": 2000, "acquire=cas": 1000}[os.Getenv("SPINWRIGHT")]) }`)
	testkit.Must(t, os.Unsetenv("SPINWRIGHT"))
	const flags = " --bench Setting -- -benchtime 1x"
	testkit.Has(t, probe(t, "try --setting delay=loop"+flags, exitFine).stdout, "Use SPINWRIGHT=delay=loop")
	testkit.Has(t, probe(t, "try --setting delay=none"+flags, exitFailed).stdout, "Do not use")
	testkit.Has(t, probe(t, "try --setting acquire=cas"+flags, exitFine).stdout, "does not help")
}
