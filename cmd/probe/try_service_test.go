//go:build unix

package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/pprof/profile"

	"github.com/spinwright/spinwright/internal/notice"
	"github.com/spinwright/spinwright/internal/render"
	"github.com/spinwright/spinwright/internal/test/testkit"
)

// tryLoad runs a load on the module that it is in.
func tryLoad(t *testing.T, command, flags string, code int) (render.Advice, map[string]render.Lock) {
	t.Helper()
	out := probeWith(t.Context(), "", append(strings.Fields("try . --format json "+flags), "--run", command)...)
	if out.code != code {
		t.Fatalf("exit %d: %s%s", out.code, out.stdout, out.stderr)
	}
	return decodeAdvice(t, out.stdout)
}

const speed = `--metric requests/sec:.(\S+) `

func TestSlowTryUnderALoad(t *testing.T) {
	testkit.Slow(t)
	patch := filepath.Join(t.TempDir(), "swap.diff")
	check := inModule(t, "server")
	res, locks := tryLoad(t, "{} late", speed+"--time 10m --patch "+patch, exitFine)
	if l := locks["store.Store.mu"]; l.Advice != "tas.Mutex" || l.Times < 2.9 || l.Times > 3.1 || locks["store.Store.idle"].Hot {
		t.Errorf("%+v", res)
	}
	testkit.Has(t, strings.Join(res.Warnings, "\n"), "seems to take its own", "generated code", "store/store.go", "2 files a //go:build line", "main.go, store/store_test.go")

	slow, _ := tryLoad(t, "{} once; sleep 1", speed+"--time 10s", exitInconclusive)
	testkit.Has(t, strings.Join(slow.Warnings, "\n")+slow.Settle, "so a race needs --time", "--run '{} once; sleep 1' --metric")

	t.Setenv("PICKY", "1")
	_, locks = tryLoad(t, "{} once", speed+"--time 10m", exitFine)
	testkit.Has(t, locks["store.Store.mu"].Reason, "cannot change: TestPut of example.com/server/store would fail", "cannot compare a tas.Lock")

	check()
	adopt(t, res.Commands)
	testkit.Has(t, read(t, "go.mod")+read(t, "main.go"), "go 1.26", "godebug default=go1.21", "//go:build go1.21\n\npackage main")
	if out, err := exec.Command("go", "test", "-run=none", "./...").CombinedOutput(); err != nil {
		t.Errorf("%s", out)
	}
	if out, err := exec.Command("go", "run", ".", "once").CombinedOutput(); err != nil || !strings.Contains(string(out), ": 300") {
		t.Errorf("%v: %s", err, out)
	}
}

func TestSlowTryWithAProfileOfAnOlderRevision(t *testing.T) {
	testkit.Slow(t)
	saved := filepath.Join(t.TempDir(), "mutex.pprof")
	inModule(t, "server")
	data, err := exec.Command("go", "run", "-trimpath", ".", "profile").Output()
	testkit.Must(t, err)
	write(t, saved, string(data))
	write(t, "store/store.go", strings.Replace(read(t, "store/store.go"), "type Store", "\n\n\n\n\n\n\n\n\n\ntype Store", 1))
	res, locks := tryJSON(t, "--pprof "+saved, exitFine)
	if l := locks["store.Store.mu"]; l.WorthTrying != "tas.Mutex" || l.WaitShare < 0.9 || l.Hold == nil || l.Hold.Position != "store/store.go:27" {
		t.Errorf("%+v, behind %+v", l.Lock, l.Hold)
	}
	testkit.Has(t, res.Reason, "try store.Store.mu as tas.Mutex, which no race has confirmed")
	if _, locks = tryLoad(t, "{} once", speed+"--better lower --pprof "+saved, exitFine); locks["store.Store.mu"].Advice != "keep" {
		t.Errorf("%+v", locks["store.Store.mu"])
	}
	t.Chdir(t.TempDir())
	write(t, "go.mod", "module example.com/other\n")
	write(t, "main.go", "package main\nfunc main() {}\n")
	testkit.Has(t, probe(t, "try --pprof "+saved, exitUsage).stderr, "another program", "example.com/server/store")
}

func TestSlowTryTimesHolds(t *testing.T) {
	testkit.Slow(t)
	saved := filepath.Join(t.TempDir(), "holds.pprof")
	defer inModule(t, "server")()
	underLoad, _ := tryLoad(t, "{} once", "--holds "+saved, exitFine)
	inTests, _ := tryJSON(t, "--holds "+saved, exitFine)
	for holds, res := range map[float64]render.Advice{4: underLoad, 1: inTests} {
		if h := res.Holds[0]; h.Lock != "store.Store.mu" || h.Position != "store/store.go:17" || h.Holds != holds || h.Nanoseconds < holds*0.9e6 {
			t.Errorf("%+v", res.Holds)
		}
	}
	data, err := os.ReadFile(saved)
	testkit.Must(t, err)
	p, err := profile.ParseData(data)
	testkit.Must(t, err)
	testkit.Has(t, p.String(), "store.(*Store).Put", "mode:[exclusive]")
}

// A lockedText may be written and read at once.
type lockedText struct {
	sync.Mutex
	text string
}

func (l *lockedText) Write(data []byte) (int, error) {
	l.Lock()
	defer l.Unlock()
	l.text += string(data)
	return len(data), nil
}

func TestASilentStepIsRepeated(t *testing.T) {
	var stderr lockedText
	h := (&app{stderr: &stderr}).startHeartbeat(time.Minute, time.Millisecond)
	defer h.stop()
	h.step(notice.Notice{Kind: notice.BuildingBenchmarks})
	h.progress("B", 5*time.Second)
	testkit.Eventually(t, "two beats", func() bool {
		stderr.Lock()
		defer stderr.Unlock()
		return strings.Count(stderr.text, "5 of the 60 s") >= 2 && strings.Contains(stderr.text, "still building the benchmarks")
	})
}
