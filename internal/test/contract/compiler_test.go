package contract

import (
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/spinwright/spinwright/internal/test/testkit"
)

func TestFastPathsInline(t *testing.T) { checkInlining(t, "amd64") }

func TestSlowFastPathsInlineOnArm(t *testing.T) {
	testkit.Slow(t)
	checkInlining(t, "arm64")
}

func checkInlining(t *testing.T, arch string) {
	t.Parallel()
	want := map[string][]string{
		"./tas": {"(*Lock).Lock", "(*Lock).Unlock", "(*Lock).TryLock"},
		"./lwlock": {"(*Lock).Lock", "(*Lock).Unlock", "(*Lock).RLock", "(*Lock).RUnlock", "(*RWMutex).Lock", "(*RWMutex).Unlock", "(*RWMutex).RLock", "(*RWMutex).RUnlock",
			"(*Sharded).Lock", "(*Sharded).Unlock", "(*Sharded).RLock", "(*Sharded).RUnlock"},
		"./barrier":                 {"Compiler", "Read", "Write", "Release", "Full"},
		"./internal/probe/workload": {"rcu.(*Value[go.shape.*uint8]).Acquire", "rcu.Ref[go.shape.*uint8].Release"},
		"./bench":                   {"(*Worker).More", "(*Worker).Hold", "(*Worker).Think"},
		"./atomics":                 {"(*Flag).TestAndSet", "(*Flag).IsSet", "(*Flag).Clear", "(*Float64).Add", "(*FloatCounter).Add"},
	}
	for _, typ := range []string{"Uint32", "Uint64", "Int32", "Int64"} {
		for method := range strings.FieldsSeq("Load Store Add Swap CompareAndSwap And Or LoadAcquire StoreRelease LoadRelaxed StoreRelaxed FetchAdd") {
			want["./atomics"] = append(want["./atomics"], "(*"+typ+")."+method)
		}
	}
	for pkg, names := range want {
		out, err := testkit.Go(t, forArch(arch), "build", "-gcflags=-m=2", pkg)
		testkit.Must(t, err)
		for _, name := range names {
			if !strings.Contains(out, ": can inline "+name+" with cost") {
				t.Errorf("%s, %s: %s", arch, pkg, regexp.MustCompile(`cannot inline `+regexp.QuoteMeta(name)+`:.*`).FindString(out))
			}
		}
	}
}

// The compiler does not inline a function into itself, so one raw.Inline inside another is a call.
func TestNoFastPathCallsInline(t *testing.T) {
	t.Parallel()
	out, err := testkit.Go(t, forArch("amd64"), "build", "-gcflags=-S", "./tas", "./lwlock")
	testkit.Must(t, err)
	if call := regexp.MustCompile(`.*CALL\s+\S+/raw\.Inline.*`).FindString(out); call != "" {
		t.Error(call)
	}
}

func TestVetReportsCopies(t *testing.T) {
	t.Parallel()
	out, _ := testkit.Go(t, nil, "vet", "./internal/test/contract/testdata/copies")
	for name := range strings.FieldsSeq("Uint32 Uint64 Int32 Int64 Flag Uint128 Counter Float64 FloatCounter RCU Padded Sim TAS Seq LW RW Sharded Striped Cond Bounded") {
		testkit.Has(t, out, "copy"+name+" passes lock by value")
	}
}

func TestSlowRaceDetector(t *testing.T) {
	testkit.Slow(t)
	t.Parallel()
	checkRaces(t, "")
}

func TestSlowRaceDetectorBesideHoldTimes(t *testing.T) {
	testkit.Slow(t)
	t.Parallel()
	checkRaces(t, "lockprofile")
}

func checkRaces(t *testing.T, tag string) {
	testkit.Tool(t, "cc")
	bin := filepath.Join(t.TempDir(), "races.exe")
	if out, err := testkit.Go(t, []string{"CGO_ENABLED=1"}, "build", "-race", "-tags="+tag, "-o", bin, "./internal/test/contract/testdata/races"); err != nil {
		t.Fatal(out)
	}
	names, err := exec.Command(bin).Output()
	testkit.Must(t, err)
	testkit.Has(t, string(names), "right-tas", "wrong-fences")
	for name := range strings.FieldsSeq(string(names)) {
		cmd := exec.Command(bin, name)
		cmd.Env = append(cmd.Environ(), "GORACE=atexit_sleep_ms=0")
		out, err := cmd.CombinedOutput()
		if reported := strings.Contains(string(out), "DATA RACE"); reported != strings.HasPrefix(name, "wrong") || !reported && err != nil {
			t.Errorf("%s: race reported: %v, %v\n%s", name, reported, err, out)
		}
	}
}

func TestTheToolsLeaveNothingWithoutTheirTags(t *testing.T) {
	t.Parallel()
	for _, tag := range []string{"", "lockdebug", "lockprofile"} {
		out, err := testkit.Go(t, forArch("amd64"), "build", "-tags="+tag, "-gcflags=-S", "./tas", "./lwlock", "./internal/wait/hooks")
		testkit.Must(t, err)
		for pkg, want := range map[string]bool{"lockdebug": tag == "lockdebug", "holdtime": tag == "lockprofile"} {
			if got := regexp.MustCompile(`CALL\s+\S+/` + pkg + `\.`).MatchString(out); got != want {
				t.Errorf("with tag %q, the locks call %s: %v", tag, pkg, got)
			}
		}
	}
}
