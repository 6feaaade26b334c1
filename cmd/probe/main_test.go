package main

import (
	"bytes"
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/spinwright/spinwright/internal/probe/results"
	"github.com/spinwright/spinwright/internal/probe/verdict"
	"github.com/spinwright/spinwright/internal/probe/workload"
	"github.com/spinwright/spinwright/internal/sys/cpufeat"
	"github.com/spinwright/spinwright/internal/test/synthetic"
	"github.com/spinwright/spinwright/internal/test/testkit"
	"github.com/spinwright/spinwright/internal/tune/host"
	"github.com/spinwright/spinwright/tuning"
)

func TestMain(m *testing.M) {
	if workload.ServeIfWorker(workload.All); os.Getenv("PROBE_TEST_MAIN") != "" {
		main()
	}
	os.Exit(m.Run())
}

type outcome struct {
	code           int
	stdout, stderr string
}

func probeWith(ctx context.Context, stdin string, args ...string) outcome {
	var stdout, stderr strings.Builder
	code := (&app{args, strings.NewReader(stdin), &stdout, &stderr}).main(ctx)
	return outcome{code, stdout.String(), stderr.String()}
}

// probe runs a command line, and checks that its exit code is one of those given.
func probe(t *testing.T, line string, codes ...int) outcome {
	t.Helper()
	out := probeWith(t.Context(), "", strings.Fields(line)...)
	if !slices.Contains(codes, out.code) {
		t.Fatalf("probe %s: exit %d, want %v\n%s%s", line, out.code, codes, out.stdout, out.stderr)
	}
	return out
}

// A report is the JSON of a run.
type report struct {
	verdict.Report
	Verdicts []struct {
		verdict.Verdict
		Reason string
	} `json:"verdicts"`
}

func decode[T any](t *testing.T, text string) (v T) {
	t.Helper()
	testkit.Must(t, json.Unmarshal([]byte(text), &v))
	return v
}

func write(t *testing.T, path, text string) string {
	testkit.Must(t, os.MkdirAll(filepath.Dir(path), 0o755))
	testkit.Must(t, os.WriteFile(path, []byte(text), 0o644))
	return path
}

func read(t *testing.T, path string) string {
	data, err := os.ReadFile(path)
	testkit.Must(t, err)
	return string(data)
}

func TestBadUsageIsRefusedBeforeMeasuring(t *testing.T) {
	dir := t.TempDir()
	newer := write(t, filepath.Join(dir, "newer.json"), `{"version": 9}`)
	for line, want := range map[string]string{
		"rnu": "want one of ab, check", "run spun": "want one of spin, fetchadd", "run --mode fibre": "thread, goroutine", "run --format xml": "table, json",
		"run spin --variants ttas+nap": "ttas+loop", "run spin --baseline x": "ttas+loop", "run --workers 0": "1 to", "run --workers many": "--workers",
		"run --time 0s": "positive", "run --think -1s": "want 0 to", "run --pin tight": "compact or spread", "run --cpus 9999": "usable here",
		"run fence --mode process": "no mode", "run spin --workers 5000": "thread mode allows", "run fetchadd --variants counter": "only references",
		"--output " + filepath.Join(dir, "no", "file"): "cannot write", "--output " + dir: "folder", "--profile " + newer: "newer",
		"compare a": "2 arg", "compare a b --threshold 5": "5%", "compare - -": "no benchmark", "report " + newer: "no benchmark", "ab": "--base",
		"try --setting delay=nap": "want one of", "try --setting=": "needs a value", "try --setting delay=loop --deadlocks": "does not go with",
		"try --shake 3": "needs --deadlocks", "try --deadlocks --shake -1": "negative", "try --deadlocks --ignore (": "--ignore: error parsing",
		"try --deadlocks --ignore a|": "would silence every report", "try --deadlocks --config nowhere.toml": "nowhere.toml",
		"try --deadlocks --patch x": "does not go with", "try --patch " + dir: "folder", "try -- -overlay x": "-overlay does not go", "try --bench (": "--bench",
	} {
		out := probe(t, line, exitUsage)
		if testkit.Has(t, out.stderr, want); out.stdout != "" {
			t.Errorf("%s printed %s", line, out.stdout)
		}
	}
}

func TestHelp(t *testing.T) {
	for name := range strings.FieldsSeq("-h cpu list run report compare ab try check cores emit-c") {
		testkit.Has(t, probe(t, name+" --help", exitFine).stdout, "Examples:\n  ")
	}
	testkit.Has(t, probe(t, "--version", exitFine).stdout, "probe version")
	testkit.Has(t, probe(t, "completion bash", exitFine).stdout, "__start_probe")
	testkit.Has(t, probe(t, "__complete run sp", exitFine).stdout, "pgspin")
	testkit.Has(t, probe(t, "list", exitFine).stdout, "spin (core)", "ttas+loop")
	testkit.Has(t, probe(t, "cpu", exitFine).stdout, "usable CPUs")
}

// CI sets EMULATED_FEATURES for each CPU model that it emulates.
func TestEmulatedMachine(t *testing.T) {
	want, ok := os.LookupEnv("EMULATED_FEATURES")
	if !ok {
		t.Skip("not emulated")
	}
	r := decode[report](t, probe(t, "run --workers 2 --think 0 --mode thread --time 3s --format json", exitInconclusive).stdout)
	if got := strings.Join(r.Machine.Features, " "); !r.Machine.Emulated || !regexp.MustCompile("^"+want+"$").MatchString(got) {
		t.Errorf("emulated: %v; features %q, want %q", r.Machine.Emulated, got, want)
	}
	for _, v := range r.Verdicts {
		if testkit.Has(t, v.Reason, "emulated"); v.Winner != nil || len(v.Cells[0].NsPerOp) < 2 {
			t.Errorf("%+v", v)
		}
	}
	// The kernel can start a copy of an emulated program only if it knows the emulator.
	out := probe(t, "run spin --workers 2 --think 0 --mode process --variants tas+loop --time 1s", exitInconclusive)
	if !strings.Contains(out.stderr, "binfmt_misc") {
		testkit.Has(t, out.stderr, "no winner")
	}
	_, sb := r.Verdicts[0].Cells[0].NsPerOp["ttas+sb"]
	if _, lse := r.Verdicts[1].Cells[0].NsPerOp["lse"]; sb != cpufeat.SB || lse != cpufeat.LSE {
		t.Errorf("ran SB: %v; ran LSE: %v", sb, lse)
	}
}

func needHardware(t *testing.T) {
	if m := host.Detect(); m.Emulated || m.CPUs < 2 || testing.Short() {
		t.Skip("measures on two real CPUs")
	}
}

// measured runs a command line, with more time for as long as the machine is too busy for a conclusion.
func measured(t *testing.T, line string) outcome {
	for limit := 2 * time.Second; ; limit *= 2 {
		if out := probe(t, line+" --time "+limit.String(), exitFine, exitInconclusive); out.code == exitFine && !strings.Contains(out.stdout, "too few") {
			return out
		} else if limit > 20*time.Second {
			t.Fatal(out.stderr)
		}
	}
}

func TestRunSaveReportAndTune(t *testing.T) {
	needHardware(t)
	dir := t.TempDir()
	saved, profile := write(t, filepath.Join(dir, "results.txt"), "old"), filepath.Join(dir, "profile.json")
	// A busy machine may allow no conclusion. The samples are saved all the same, and the profile only if a setting was measured.
	ran := probe(t, "run spin --workers 1,2 --think 0 --mode goroutine --time 3s --format json --output "+saved+" --profile "+profile, exitFine, exitInconclusive)
	tooFew := regexp.MustCompile(`too few samples[^")]*`) // only the run knows how much time it would have needed
	if again := probe(t, "report --format json "+saved, ran.code); tooFew.ReplaceAllString(again.stdout, "") != tooFew.ReplaceAllString(ran.stdout, "") {
		t.Errorf("the report differs from the run:\n%s\n%s", ran.stdout, again.stdout)
	}
	testkit.Has(t, read(t, saved), "BenchmarkSpin/variant=ttas+loop/mode=goroutine/workers=2/hold=0s/think=0s-", "# command: probe run spin", "numa-nodes: ", "governor: ")
	text, _ := os.ReadFile(profile)
	if matched, err := tuning.Apply(text); matched != strings.Contains(ran.stderr, "CPU models updated: 1") {
		t.Errorf("the profile matches: %t, %v, after %q", matched, err, ran.stderr)
	}
}

func TestTooShortATime(t *testing.T) {
	if m := host.Detect(); m.Emulated || m.CPUs < 2 {
		t.Skip("the machine is the first reason")
	}
	saved := write(t, filepath.Join(t.TempDir(), "results.txt"), "precious")
	if testkit.Has(t, probe(t, "run --time 50ms --output "+saved, exitInconclusive).stderr, "too short", "needs --time "); read(t, saved) != "precious" {
		t.Error("an empty run replaced the file")
	}
}

func TestInterruptKeepsSamples(t *testing.T) {
	needHardware(t)
	saved := filepath.Join(t.TempDir(), "results.txt")
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Second)
	defer cancel()
	out := probeWith(ctx, "", "run", "fence", "--workers", "1", "--time", "1h", "--output", saved)
	testkit.Has(t, out.stderr+out.stdout+read(t, saved), "interrupted", "fence: ", "BenchmarkFence/")
}

func TestGoldenReports(t *testing.T) {
	for name, line := range map[string]string{
		"screen.txt": "report testdata/v2.txt", "report.txt": "report testdata/v2.txt --verbose", "report.md": "report testdata/v2.txt --format markdown", "mail.txt": "report testdata/v2.txt --format mail",
		"v1.txt": "report testdata/v1.txt --verbose", "baseline.txt": "report testdata/v1.txt --baseline ttas+pause", "fleet.txt": "report testdata/v1.txt testdata/v2.txt",
	} {
		testkit.Golden(t, filepath.Join("testdata", "golden", name), probe(t, line, exitFine).stdout)
	}
}

func TestSamplesOfEachFormatComeBackWhole(t *testing.T) {
	if probe(t, "report --format bench testdata/v2.txt", exitFine).stdout != read(t, "testdata/v2.txt") {
		t.Error("version 2 changed")
	}
	migrated := probe(t, "report --format bench testdata/v1.txt", exitFine).stdout
	contents := func(text string) []string {
		return slices.Sorted(strings.Lines(regexp.MustCompile(`(?m)^(probe-format|# round): .*\n`).ReplaceAllString(text, "")))
	}
	if !strings.HasPrefix(migrated, "probe-format: 2") || !slices.Equal(contents(migrated), contents(read(t, "testdata/v1.txt"))) {
		t.Error("version 1 lost lines on its way to version 2")
	}
	if probeWith(t.Context(), migrated, "report", "-").stdout != probe(t, "report testdata/v1.txt", exitFine).stdout {
		t.Error("version 1 says something else as version 2")
	}
	named := strings.Replace(read(t, "testdata/v2.txt"), "\n# command: ", "\n# former-cpu: Arm core 0x41-0xd4e\n# former-cpu-id: 0x41-0xd4e\n# command: ", 1)
	if probeWith(t.Context(), named, "report", "-").stdout != read(t, "testdata/golden/screen.txt") {
		t.Error("a file with a CPU's former name says something else")
	}
}

func TestDamagedResultsAreRefused(t *testing.T) {
	sample := read(t, "testdata/v2.txt")
	for want, damaged := range map[string]string{
		"standard input:1: result format \"3\" is newer": strings.Replace(sample, "probe-format: 2", "probe-format: 3", 1),
		`a "# round" line is missing`:                    strings.Replace(sample, "# round: 1\n", "", 1),
		`bad value "one" for # round`:                    strings.Replace(sample, "# round: 1\n", "# round: one\n", 1),
		"is not a measurement":                           strings.Replace(sample, " line-ns", "e99 line-ns", 1),
	} {
		out := probeWith(t.Context(), damaged, "report", "-")
		if testkit.Has(t, out.stderr, want); out.code != exitUsage {
			t.Errorf("%s: exit %d", want, out.code)
		}
	}
}

func TestRunsOfOneMachineArePooled(t *testing.T) {
	sample := read(t, "testdata/v2.txt")
	again := write(t, filepath.Join(t.TempDir(), "again.txt"), strings.Replace(sample, "# command: probe", "# command: ./probe", 1))
	out := probe(t, "report --format json testdata/v2.txt testdata/v2.txt "+again, exitFine)
	testkit.Has(t, out.stderr+out.stdout, "1 of the 3 runs are copies", `"fleet"`)
	if r := decode[struct{ Machines []verdict.Report }](t, out.stdout); len(r.Machines) != 1 || r.Machines[0].RunCount != 2 {
		t.Errorf("%d machines", len(r.Machines))
	}
}

func TestProfileIsNotWrittenWithoutASetting(t *testing.T) {
	sample, _, _ := strings.Cut(read(t, "testdata/v1.txt"), "question: tune")
	profile := filepath.Join(t.TempDir(), "profile.json")
	out := probeWith(t.Context(), sample, "report", "-", "--profile", profile)
	testkit.Has(t, out.stderr, "no setting was measured, so nothing was written")
	if _, err := os.Stat(profile); err == nil || out.code != exitFine {
		t.Errorf("exit %d; the profile: %v", out.code, err)
	}
}

// The largest table and the longest answers: every Arm delay, and many cells that stay open.
func TestMailFits(t *testing.T) {
	d := synthetic.Design{
		Name: "spin", Variants: synthetic.ArmVariants(), Cells: synthetic.Threads(96, 1, 2, 4, 8, 16, 32, 64, 96), Rounds: 40, Noise: synthetic.Typical,
		Truth: synthetic.Published, Line: func(round int) float64 { return float64(40 + round%2*100) },
	}
	var files string
	for machines := 1; machines < 10; machines += 4 {
		run := results.Run{Command: "probe --output /" + strings.Repeat("long/", 20), Questions: []*results.Question{d.Question(1)}}
		run.Machine.Kernel = "6.1." + strconv.Itoa(machines)
		files += string(run.Bytes())
		mail := probeWith(t.Context(), files, "report", "-", "--format", "mail").stdout
		testkit.Has(t, mail, "Kernel: 6.1.1", "Command: probe", "A delay instruction or a plain loop? It depends", "TAS or TTAS?")
		if machines == 1 {
			testkit.Has(t, mail, "with 16 to 96 threads", "probe emit-c")
		}
		if strings.Count(mail, "\n") > min(45, 30*machines) || regexp.MustCompile(`.{73}`).MatchString(mail) {
			t.Errorf("too large:\n%s", mail)
		}
	}
}

func TestFleetProfile(t *testing.T) {
	dir := t.TempDir()
	other := write(t, filepath.Join(dir, "other.txt"), strings.Replace(read(t, "testdata/v1.txt"), "\ncpu: ", "\ncpu: Other ", 1))
	profile := filepath.Join(dir, "fleet.json")
	testkit.Has(t, probe(t, "report testdata/v1.txt "+other+" --format json --profile "+profile, exitFine).stdout, `"fleet"`, `"machines"`)
	testkit.Has(t, read(t, profile), `"cpu": "AMD`, `"cpu": "Other AMD`)
}

const hostile = "<script>document.title='x'</script>|[a](http://e)`@team"

func TestTextStaysText(t *testing.T) {
	results := strings.NewReplacer("\ncpu: ", "\ncpu: \x07"+hostile, "tas+loop", strings.ReplaceAll(hostile, "/", "")).Replace(read(t, "testdata/v1.txt"))
	path := write(t, filepath.Join(t.TempDir(), "results.txt"), results)
	for _, command := range []string{"report " + path, "report --verbose " + path, "compare " + path + " " + path} {
		for format, forbidden := range map[string][]string{"table": {"\x07"}, "html": {"<script"}, "markdown": {"<script", ">|", "[a](", "@team"}} {
			out := probe(t, command+" --format "+format, exitFine, exitInconclusive).stdout
			for _, text := range forbidden {
				if testkit.Has(t, out, "script"); strings.Contains(out, text) {
					t.Errorf("%s as %s has %q", command, format, text)
				}
			}
		}
	}
}

func FuzzReport(f *testing.F) {
	testkit.MinimiseBriefly(f)
	for _, path := range []string{"testdata/v1.txt", "testdata/v2.txt"} {
		sample, _ := os.ReadFile(path)
		f.Add(string(sample[:bytes.LastIndexByte(sample[:4000], '\n')+1])) // whole lines, or it is refused at once
	}
	f.Fuzz(func(t *testing.T, text string) {
		for _, format := range []string{"table", "json", "mail", "bench"} {
			if out := probeWith(t.Context(), text, "report", "-", "--format", format); out.code == exitFailed || out.code != exitFine && out.stderr == "" {
				t.Errorf("%+v", out)
			}
		}
	})
}

func TestCheckAndCores(t *testing.T) {
	needHardware(t)
	testkit.Has(t, probe(t, "check --time 300ms", exitFine).stdout, "store buffering", "mutual exclusion")
	if out := probe(t, "cores --time 100ms --format html", exitFine, exitInconclusive); !strings.Contains(out.stderr, "cannot pin") {
		testkit.Has(t, out.stdout, "data:image/svg", "one way")
	}
}
