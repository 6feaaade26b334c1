package render

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"sync"
	"text/template"

	"golang.org/x/perf/benchunit"

	"github.com/spinwright/spinwright/internal/notice"
)

// wordings has a template for each kind of notice.
var wordings = [notice.Kinds]string{
	notice.BuildingBoth:       `building the working tree and the merge base, {{printf "%.12s" .Name}}, with --seed {{.Count}}`,
	notice.Counting:           `counting the instructions of {{count .Count "benchmark"}}, for at most {{.Time}}`,
	notice.Profiling:          `profiling {{count .Count "regression"}}, for about {{.Time}}`,
	notice.FindingLocks:       `finding the locks`,
	notice.BuildingBenchmarks: `building the benchmarks`,
	notice.BuildingTests:      `building the tests`,
	notice.Ranking:            `ranking {{count .Count "lock"}} by {{count .Of "benchmark"}}`,
	notice.Racing:             `racing {{change .Change}}, {{racedOn .Count}}`,
	notice.Confirming:         `confirming {{change .Change}}, {{racedOn .Count}}`,
	notice.LookingForLoss:     `looking for the loss in {{change .Change}}, {{racedOn .Count}}`,
	notice.Testing:            `running the tests, with {{count .Count "lock"}} swapped`,
	notice.Shaking:            `shaking the tests {{if .Count}}{{count .Count "time"}}{{else}}for up to {{.Time}}{{end}}, with --seed {{.Of}}`,
	notice.TestingSwap:        `running the tests of {{count .Count "package"}}, with {{change .Change}}`,
	notice.BuildingProgram:    `building {{.Place}}`,
	notice.BuildingRecorder:   `building {{.Place}} again, to write its own profiles`,
	notice.RunningLoad:        `running the command once`,
	notice.Still:              `still {{.Detail}}; {{printf "%.0f" .Time.Seconds}} s in all, and {{.Count}} of the {{.Of}} s of --time`,
	notice.RecordingHolds:     `timing the holds of {{count .Count "lock"}}`,

	notice.Unreadable:       `{{.Detail}}`,
	notice.OneCPUUnnamed:    `only one side names its CPU, so the machines may differ`,
	notice.NoCPUNamed:       `neither side names its CPU, so the machines may differ; go test names none on Linux arm64, but you can add a line such as "cpu: Graviton3"`,
	notice.NotLent:          `the base lacks some files that git ignores, since they cannot be linked: {{.Detail}}`,
	notice.OutsideWorkspace: `the workspace {{.Name}} does not use {{.Place}}, which is built without it`,
	notice.OtherModule:      `the benchmarks of another module are left out, as by go test; to add them, name ./{{.Place}}/... too`,
	notice.OldLinker:        `this toolchain, {{.Name}}, cannot vary the layout, so code that only moved may seem to regress; that needs Go 1.25`,
	notice.Unbuilt:          `{{.Place}} does not build: {{.Detail}}`,
	notice.NoValgrind:       `instructions are not counted, so more rows may stay open; for that, install valgrind, as by "sudo apt-get install valgrind"`,
	notice.NoCountUnderExec: `instructions are not counted under -exec`,

	notice.StartUp:  `the change adds {{round .Time}}{{if ge .Count 65536}} and {{bytes .Count}} of allocations{{end}} to the start-up of {{.Place}}, mostly in the init of {{if eq .Name .Place}}that package{{else}}{{.Name}}{{end}}`,
	notice.Loosened: `the change loosens the gate, in {{.Place}}: {{join .Names ", "}}`,
	notice.Unused:   `the {{.Name}} rule "{{.Detail}}" matches no row`,
	notice.Worded:   `{{.Detail}}`,

	notice.Failed: `{{.Name}} of {{.Place}} is left out, since it failed: {{.Detail}}`,
	notice.FailedOnBase: `in {{if change .Change}}the plain build{{else}}the base{{end}}, {{.Name}} of {{.Place}} failed: {{.Detail}}` +
		`{{with .Names}}{{"\n"}}The base has no source files that git ignores, such as {{index . 0}}, since they were made from the working tree.{{end}}`,
	notice.FailedNow:   `in {{newSide .Change}}, {{.Name}} of {{.Place}} failed: {{.Detail}}`,
	notice.FailedOnce:  `{{.Name}} of {{.Place}} failed on the {{index .Names 0}} side{{if ge .Of 0}}, in layout {{.Of}} of --seed {{.Count}}{{end}}, and passed when it was run again: {{.Detail}}`,
	notice.NeverRan:    `{{count (len .Names) "benchmark"}} skipped and never ran: {{some .Names}}`,
	notice.NotListed:   `there was no time to run every benchmark of {{.Place}} even once; give more --time, or a narrower --bench`,
	notice.LeftOut:     `{{.Name}} of {{.Place}} is left out, since one iteration did not end in {{round .Time}}`,
	notice.NotProfiled: `{{.Name}} of {{.Place}} could not be profiled: {{oneLine .Detail}}`,
	notice.NothingGrew: `no function's cost grew in the profiles of {{.Name}}; it may be waiting, and not computing`,

	notice.TooFewSamples:     `too few samples`,
	notice.DifferentMachines: `different machines`,
	notice.ControlMoved:      `the control moved too`,
	notice.NoLoss:            `no regression, and perhaps a gain`,
	notice.NoDirection:       `does not gate: add a line "Unit {{.Name}} better=lower", or higher`,
	notice.SkippedIn:         `skipped in {{.Name}}`,
	notice.SkippedOnBase:     `skipped on the base`,
	notice.SkippedNow:        `skipped in the working tree`,
	notice.FailsOnBase:       `it fails on the base`,
	notice.FailsNow:          `it fails in {{newSide .Change}}`,
	notice.SlowOnBase:        `on the base it did not end in {{round .Time}}`,
	notice.SlowNow:           `it did not end in {{round .Time}}`,
	notice.HangsNow:          `it did not end in {{round .Time}}, and on the base takes {{round .Base}}`,
	notice.DoesNotFit:        `it does not fit: its samples need {{.Time}}`,
	notice.NoSample:          `the time was up before its first sample`,
	notice.NameChanges:       `it gave no result: its name changes from run to run, or it skips now and then`,
	notice.NameBelowChanges:  `a name below it changes from run to run`,
	notice.Rounding:          `within the rounding of go test`,
	notice.Overhead:          `within what the runtime allocates in a sample`,
	notice.Slope:             `without a fixed cost of {{round .Time}} a call`,
	notice.OneP:              `contention was not counted`,

	notice.CountWavers:   `by time alone: its count wavers`,
	notice.Waits:         `by time alone: it waits on the system`,
	notice.LongIteration: `by time alone: an iteration takes over {{.Time}}`,
	notice.StopsTimer:    `by time alone: it stops its timer in the loop`,
	notice.CountFailed:   `by time alone: counting failed: {{oneLine .Detail}}`,
	notice.NoTimeToCount: `by time alone: there was no time to count`,

	notice.FewProfiled: `there was time to profile only {{.Count}} of the {{.Of}} benchmarks; give more --time, or a narrower --bench`,
	notice.FewRaced:    `there was time for only {{.Count}} of the {{.Of}} benchmarks; give more --time, or a narrower --bench`,
	notice.Unchecked:   `there was no time to check the advice on {{count .Count "more benchmark"}}; give more --time`,
	notice.NoPatch:     `no swap is advised, so {{.Name}} was not written`,
	notice.UnseenFiles: `this build leaves out some files that may need the same change: {{join .Names ", "}}`,
	notice.RaisesGoLine: `adopting the library raises the go line of {{.Place}} from {{or (index .Names 0) "none"}} to {{index .Names 1}}. ` +
		`The patch keeps its GODEBUG defaults, and a module that imports this one needs the new line too`,
	notice.TestsStopped: `{{.Place}} {{with .Names}}{{some .}} {{end}}is stuck, and was stopped`,
	notice.TestsSlow: `{{.Place}} {{with .Names}}{{some .}} {{end}}did not end in {{.Time}}, and may only be slow, since nothing proves it stuck. ` +
		`{{with .Detail}}Of its goroutines, {{.}}. {{end}}If it is slow, give more --time`,
	notice.FailsWhenShaken: `{{.Place}} {{with .Name}}{{.}} {{end}}fails only when it is shaken, so it may depend on timing:{{"\n"}}{{.Detail}}`,
	notice.SlowWhenShaken:  `the tests of {{.Place}} did not end in {{.Time}} when they were shaken`,
	notice.NotWatched:      `{{or .Name "the lock that is made"}} at {{.Place}} is not watched, since it cannot be swapped`,
	notice.OtherLibrary:    `the module's own tas and lwlock locks are not watched: it has another Spinwright than this probe's, so go get a later one`,
	notice.IdleRule:        `no report matches the rule {{printf "%#q" .Name}}; if its deadlock is mended, delete it`,
	notice.TestFailed:      `{{.Place}} {{with .Name}}{{.}} {{end}}failed:{{"\n"}}{{.Detail}}`,
	notice.TestsTimedOut:   `the tests of {{.Place}} did not end in time; give more --time`,
	notice.MoreTestsFailed: `{{.Count}} more failed`,
	notice.TestsUnfinished: `the tests with {{change .Change}} did not all end in {{.Time}}, so run them yourself after the swap`,
	notice.NoCoverage:      `coverage is turned off here, since with it the go command would build the files on disk, and not the swapped ones`,
	notice.NewerToolchain:  `the toolchain, {{.Name}}, is newer than the one that built probe, which cannot read {{.Detail}}; a lock may be missed there, so build probe again`,
	notice.EmptyProfile:    `{{.Name}} has no samples; a program records waits only after runtime.SetMutexProfileFraction or SetBlockProfileRate`,
	notice.Unplaced:        `could not place {{.Count}}% of the waiting for locks, in {{some .Names}}; the source may have changed there`,
	notice.NoCPUProfile:    `the command failed while probe took CPU profiles, and passed without them, so the program seems to take its own; give one with --pprof to see spinning and atomics too`,
	notice.LoadTooSlow:     `the command takes {{round .Time}}, so a race needs --time {{.Base}}; give that, or shorten the load`,
	notice.Generated:       `the swaps change generated code, so change its generator too, or the next run of that undoes them: {{some .Names}}`,
	notice.KeepsLanguage:   `the patch gives {{count (len .Names) "file"}} a //go:build line that keeps the old language, since the new scope of loop variables could matter there, or go test would reject a format that is no constant: {{some .Names}}`,
	notice.NotWritten:      `{{.Name}} was not written`,

	notice.WriteLessOften:    `write it less often: load it first and skip a store that changes nothing, or keep a copy for each CPU in a tas.Striped`,
	notice.UseCounter:        `if it is read seldom, make it an atomics.Counter, which gives each CPU a cache line of its own`,
	notice.TakeInBatches:     `each caller uses the new value, so let each goroutine take a range of values at once; if the value is not really needed, make it an atomics.Counter`,
	notice.UseFloatCounter:   `it is a float in a compare-and-swap loop; if that is a sum which is read seldom, make it an atomics.FloatCounter`,
	notice.UseRCU:            `it looks like a count of references; if it guards a version that is seldom replaced, keep that in an rcu.Value, whose readers share no cache line`,
	notice.PadFields:         `give {{if eq (len .Names) 1}}it a cache line of its own{{else}}{{join .Names " and "}} a cache line each{{end}}, with atomics.Padded`,
	notice.PadElements:       `if each goroutine has its own element, make the elements atomics.Padded; if all write to the same ones, make those atomics.Counter`,
	notice.UseBounded:        `send batches, or use a queue.Bounded, whose two ends have a lock each; a select needs the channel`,
	notice.AvoidDependency:   `the lock is not this module's, so call it less often from {{.Place}}, or give each goroutine an instance of its own; or run probe try in that module`,
	notice.AvoidForeignWrite: `the variable is not this module's, so call it less often from {{.Place}}, or use an atomics.Counter or FloatCounter in its place`,

	notice.FailsTest:       `{{or .Name "the tests"}} of {{.Place}} would fail: {{oneLine .Detail}}`,
	notice.WouldNotCompile: `{{or .Place "it"}} would not compile: {{oneLine .Detail}}`,
	notice.CrossesModules:  `it passes between the modules {{join .Names " and "}} as a {{.Name}}`,
	notice.DefinesType:     `{{.Place}} defines a type from it`,
	notice.HidesMethod:     `it is embedded, and our {{.Name}} would hide the one at {{.Place}}`,
	notice.Inspected:       `{{.Place}} looks inside it, with {{.Name}}`,
	notice.Asserted:        `its address goes into an interface, and {{.Place}} asserts that one holds a {{.Name}}`,
}

var templates = sync.OnceValue(func() (parsed [notice.Kinds]*template.Template) {
	functions := template.FuncMap{
		"count": count, "racedOn": racedOn, "change": change, "newSide": newSide, "round": duration, "oneLine": oneLine, "join": strings.Join, "some": some,
		"bytes": func(n int) string { return benchunit.Scale(float64(n), benchunit.Binary) + "B" },
	}
	for kind, text := range wordings {
		parsed[kind] = template.Must(template.New("").Funcs(functions).Parse(text))
	}
	return parsed
})

// Notice words one.
func Notice(n notice.Notice) string {
	var text strings.Builder
	if err := templates()[n.Kind].Execute(&text, n); err != nil {
		panic(err) // a test tries each kind
	}
	return join(": ", strings.TrimSpace(text.String()), Note(n.Cause))
}

// Note is Notice, or "" for nil.
func Note(n *notice.Notice) string {
	if n == nil {
		return ""
	}
	return Notice(*n)
}

// Notices words some, and says nothing twice.
func Notices(all []notice.Notice) []string { return distinct(each(all, Notice)) }

// change returns "" for the working tree.
func change(c notice.Change) string {
	if c.Setting != "" {
		return "SPINWRIGHT=" + c.Setting
	}
	if len(c.Padded) > 0 {
		return strings.Join(c.Padded, " and ") + " padded"
	}
	swaps := each(c.Swaps, func(s notice.Swap) string {
		if s.With > 0 {
			return fmt.Sprintf("%s (and %d that change with it) as %s", s.Lock, s.With, s.To)
		}
		return cmp.Or(s.Lock, "a "+s.From) + " as " + s.To
	})
	slices.Sort(swaps)
	return strings.Join(swaps, ", ")
}

func racedOn(benchmarks int) string {
	if benchmarks == 0 {
		return "under the load"
	}
	return "on " + count(benchmarks, "benchmark")
}

func newSide(c notice.Change) string {
	if change(c) == "" {
		return "the working tree"
	}
	return "the build with " + change(c)
}

// some lists the first few names, and counts the rest.
func some(names []string) string {
	const most = 12
	if len(names) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
	}
	return strings.Join(names, ", ")
}
