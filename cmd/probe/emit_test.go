package main

import (
	"bytes"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/spinwright/spinwright/internal/probe/verdict"
	"github.com/spinwright/spinwright/internal/test/testkit"
)

// buildC compiles the emitted program, with every warning an error.
func buildC(t *testing.T, source string, compiler ...string) string {
	if runtime.GOOS != "linux" || runtime.GOARCH != "amd64" {
		t.Skip("the compilers' flags here are for linux/amd64")
	}
	dir := t.TempDir()
	program := filepath.Join(dir, "spin")
	args := append(compiler[1:], "-std=c11", "-pedantic", "-Wall", "-Wextra", "-Werror", "-O2", "-pthread", "-o", program, write(t, program+".c", source))
	if out, err := exec.Command(testkit.Tool(t, compiler[0]), args...).CombinedOutput(); err != nil {
		t.Fatalf("%s", out)
	}
	return program
}

// reportOf runs the program, and returns what probe makes of its results.
func reportOf(t *testing.T, command ...string) verdict.Report {
	var results []byte
	// On a busy machine, no round of so short a run may count.
	testkit.Eventually(t, "a result", func() bool {
		var err error
		results, err = exec.Command(command[0], append(command[1:], "-t", "0.3", "-w", "2")...).Output()
		testkit.Must(t, err)
		return bytes.Contains(results, []byte("\nBenchmark"))
	})
	out := probeWith(t.Context(), string(results), "report", "-", "--format", "json")
	if out.code != exitFine && out.code != exitInconclusive {
		t.Fatal(out.stderr)
	}
	r := decode[verdict.Report](t, out.stdout)
	if r.Harness != "c" || len(r.Verdicts) != 3 || r.Verdicts[2].Question != "delay" || r.Verdicts[0].Question != "spin" || r.Verdicts[1].Question != "pgspin" || r.Recommendation != nil {
		t.Fatal(out.stdout)
	}
	return r
}

func measuredVariants(r verdict.Report) (names []string) {
	for _, c := range r.Verdicts[0].Cells {
		for name := range c.Variants {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func TestEmittedC(t *testing.T) {
	source := probe(t, "emit-c", exitFine).stdout
	for _, compiler := range []string{"gcc", "clang"} {
		t.Run(compiler, func(t *testing.T) {
			program := buildC(t, source, compiler)
			// Under load, every round of a short run may be one in which the line seemed to move.
			testkit.Eventually(t, "a round", func() bool { return len(measuredVariants(reportOf(t, program))) == 9 })
			testkit.Eventually(t, "a round of lengths", func() bool { return reportOf(t, program).Verdicts[2].Cells[0].NsPerOp["loop:2"] > 0 })
			for _, bad := range []string{"-w 0", "-w 2,", "-v ttas+nap", "-v loop:3", "-q lock", "-t soon", "extra"} {
				cmd := exec.Command(program, strings.Fields(bad)...)
				if out, _ := cmd.CombinedOutput(); cmd.ProcessState.ExitCode() != exitUsage || !strings.HasPrefix(string(out), "spin: ") {
					t.Errorf("%s: %s", bad, out)
				}
			}
		})
	}
}

func TestSlowEmittedCOnArm(t *testing.T) {
	testkit.Slow(t)
	source := probe(t, "emit-c", exitFine).stdout
	for _, compiler := range [][]string{{"aarch64-linux-gnu-gcc", "-static"}, {"clang", "--target=aarch64-linux-gnu", "-static"}} {
		t.Run(compiler[0], func(t *testing.T) {
			t.Parallel()
			qemu := testkit.Tool(t, "qemu-aarch64")
			testkit.Tool(t, "aarch64-linux-gnu-gcc") // clang links with its libraries
			program := buildC(t, source, compiler...)
			for model, atomics := range map[string]string{"cortex-a53": "ll/sc", "max": "lse"} {
				var r verdict.Report
				testkit.Eventually(t, "a round", func() bool {
					r = reportOf(t, qemu, "-cpu", model, program)
					return slices.Contains(measuredVariants(r), "cas+isb") && r.Verdicts[2].Cells[0].NsPerOp["isb:1"] > 0
				})
				if !r.Machine.Emulated || r.Machine.Atomics != atomics || slices.Contains(measuredVariants(r), "ttas+sb") != (model == "max") {
					t.Errorf("%s: %+v ran %v", model, r.Machine, measuredVariants(r))
				}
			}
		})
	}
}
