package main

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/spinwright/spinwright/internal/test/testkit"
)

// wantMarked checks that the reports are just those that a file marks, and returns the last line and the warnings.
func wantMarked(t *testing.T, file, flags string) (reason, warnings string) {
	t.Helper()
	res, _ := tryJSON(t, "--deadlocks ./"+filepath.Dir(file)+" "+flags, exitFailed)
	var sentences []string
	for _, r := range res.Deadlocks {
		sentence, _, _ := strings.Cut(r.Text, "\n")
		sentences = append(sentences, string(r.Certainty)+" "+sentence)
	}
	for i, line := range strings.Split(read(t, file), "\n") {
		_, want, isMarked := strings.Cut(line, "// want: ")
		certainty, words, _ := strings.Cut(want, " ")
		at := slices.IndexFunc(sentences, func(s string) bool {
			return strings.HasPrefix(s, certainty) && strings.Contains(s, words) && strings.Contains(s, fmt.Sprintf("%s:%d", filepath.Base(file), i+1))
		})
		if isMarked && at < 0 {
			t.Errorf("no report of line %d: %s", i+1, want)
		} else if isMarked {
			sentences = slices.Delete(sentences, at, at+1)
		}
	}
	if len(sentences) > 0 {
		t.Errorf("more reports:\n%s", strings.Join(sentences, "\n"))
	}
	return res.Reason, strings.Join(res.Warnings, "\n")
}

func TestSlowDeadlocks(t *testing.T) {
	testkit.Slow(t)
	defer inModule(t, "knots")()
	t.Run("stuck", func(t *testing.T) {
		reason, warnings := wantMarked(t, "stuck/stuck_test.go", "--shake 0")
		testkit.Has(t, reason, "4 tests passed", "1 goroutine left idle")
		testkit.Has(t, warnings, "TestNobodyAnswers is stuck", "TestPanics failed:\npanic: ouch", "TestGivesUp failed", "no result")
	})
	t.Run("order", func(t *testing.T) { wantMarked(t, "order/order.go", "--shake 2") })
	t.Run("ignored", func(t *testing.T) {
		config := filepath.Join(t.TempDir(), "probe.toml")
		write(t, config, `ignore = ["Room"]`+"\n"+`ignore-deadlocks = ['order\.Node', "Mended"]`)
		const flags = "try --deadlocks ./order --shake 0 --ignore Shop.till --ignore twice --config "
		out := probe(t, flags+config, exitFailed)
		testkit.Has(t, out.stdout+out.stderr, "1 possible deadlock (1 class)", "3 reports ignored", "no report matches the rule `Mended`")
		probe(t, flags+config+" --ignore Evict", exitFine)
	})
	t.Run("calm", func(t *testing.T) {
		out := probe(t, "try --deadlocks ./calm --shake 3 --seed 5", exitFine)
		testkit.Has(t, out.stdout, "No deadlock was reported; 8 tests passed", "3 runs shaken with --seed 5", "1 that cannot be swapped",
			"that these tests do not link, 3 more in other modules", "3 goroutines left idle", "No test took calm.tree.spare", "those of example.com/dep")
		testkit.Has(t, out.stderr, "the lock that is made at calm/calm_test.go:")
		testkit.Has(t, probe(t, "try --deadlocks ./calm --shake 0 --strict -- -run Idle -skip Example", exitFailed).stdout, "TestIdle.func1 (in 3 goroutines) waits to receive")
		testkit.Has(t, probe(t, "try --deadlocks ./calm --shake 0 --only config -- -run Gate", exitInconclusive).stdout, "none of these packages' locks was watched")
	})
	t.Run("slow", func(t *testing.T) {
		out := probe(t, "try --deadlocks ./slow --time 3s", exitInconclusive)
		testkit.Has(t, out.stderr, "TestWaitsForATimer did not end in 3s", "locked slow.mu at slow_test.go:12 and waits to receive")
		testkit.Has(t, probe(t, "try --deadlocks ./global --time 6s", exitFailed).stdout, "TestWaitsForAGlobal waits to receive")
	})
	t.Run("shaken", func(t *testing.T) {
		runs := filepath.Join(t.TempDir(), "runs")
		t.Setenv("RUNS", runs)
		out := probe(t, "try --deadlocks ./rare ./once --shake 10 -- -run Counts|Once", exitFine)
		if testkit.Has(t, out.stderr, "TestCountsRuns fails only when it is shaken", "bad timing"); len(read(t, runs)) != 11 {
			t.Errorf("%d runs", len(read(t, runs)))
		}
		t.Setenv("RUNS", runs+"2")
		testkit.Has(t, probe(t, "try --deadlocks ./rare", exitFailed).stdout, "TestRarely locked rare.TestRarely.mu")
	})
}

func TestSlowDeadlocksWithTheUsersFlags(t *testing.T) {
	testkit.Slow(t)
	defer inModule(t, "bank")()
	const try = "try --deadlocks --shake 1 "
	res, locks := tryJSON(t, "--deadlocks --shake 1 -- -tags mine -cover", exitFailed)
	if len(res.Deadlocks) != 1 || !slices.Equal(slices.Sorted(slices.Values(res.Deadlocks[0].Locks)), []string{"bank.Account.mu", "bank.ledger"}) {
		t.Fatalf("want one report, though two tests come upon it: %+v", res.Deadlocks)
	}
	testkit.Has(t, res.Deadlocks[0].Text, "read-locked bank.ledger (0x", "bank.Deposit()\n    bank.go:23\n", "bank.go:31")
	testkit.Has(t, res.Reason+locks["bank.packed.mu"].Reason, "3 tests passed, with 2 of 3 locks watched", "would not compile")
	testkit.Has(t, strings.Join(res.Warnings, "\n"), "coverage is turned off", "TestWrong failed", "the books do not balance", "bank.packed.mu at bank.go:16:21 is not watched")
	testkit.Has(t, probe(t, try+"-- -tags mine -run Deposit", exitFine).stdout, "No deadlock was reported; 1 test passed")
	testkit.Has(t, probe(t, try+"-- -tags mine -skip Both", exitInconclusive).stdout, "some tests failed")
	testkit.Has(t, probe(t, try, exitInconclusive).stdout, "no test ran")
}

// A module that has the library already is watched through its own copy.
func TestSlowDeadlocksAmongOurLocks(t *testing.T) {
	testkit.Slow(t)
	t.Chdir(t.TempDir())
	write(t, "go.mod", "module example.com/m\n\ngo 1.26\n\nrequire github.com/spinwright/spinwright v0.0.0\n\nreplace github.com/spinwright/spinwright => "+testkit.Root()+"\n")
	write(t, "m_test.go", `package m
		import ("sync"; "testing"; "github.com/spinwright/spinwright/tas")
		type pair struct { ours tas.Mutex; theirs sync.Mutex }
		func TestOne(*testing.T) { p := new(pair); p.ours.Lock(); p.theirs.Lock(); p.theirs.Unlock(); p.ours.Unlock() } // want: class m.pair.ours
		func TestOther(*testing.T) { p := new(pair); p.theirs.Lock(); p.ours.Lock(); p.ours.Unlock(); p.theirs.Unlock() }
		func TestLost(*testing.T) { new(pair).ours.Lock() } // want: stuck never released`)
	err := exec.Command("go", "list", "-mod=mod", "-deps", "-test").Run()
	testkit.Must(t, err)
	wantMarked(t, "m_test.go", "--shake 1")
}
