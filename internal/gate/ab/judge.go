package ab

import (
	"cmp"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/spinwright/spinwright/internal/gate/compare"
)

// judge compares the benchmarks that have no problem.
func (e *experiment) judge() *compare.Result {
	var rounds []compare.Round
	for _, b := range e.measurable() {
		rounds = append(rounds, b.rounds...)
	}
	return compare.Paired(rounds, len(stages), e.Compare)
}

// rowNames returns the names that b's rows have.
func (b *benchmark) rowNames() (names []string) {
	for _, name := range slices.Concat(b.seen[base].results, b.seen[work].results) {
		names = append(names, strings.TrimPrefix(name, "Benchmark"))
	}
	slices.SortFunc(names, compareNames)
	return slices.Compact(names)
}

func (e *experiment) rowsByBenchmark(res *compare.Result) map[*benchmark][]*compare.Row {
	named := map[[2]string][]*compare.Row{}
	for _, r := range res.Rows {
		named[[2]string{r.Package, r.Name}] = append(named[[2]string{r.Package, r.Name}], r)
	}
	rows := map[*benchmark][]*compare.Row{}
	for _, b := range e.benchmarks {
		for _, name := range b.rowNames() {
			rows[b] = append(rows[b], named[[2]string{b.pkg.path, name}]...)
		}
	}
	return rows
}

// conclude gives every benchmark its rows, in the order of their names, and sets the outcome.
func (e *experiment) conclude() *compare.Result {
	for _, b := range e.measurable() {
		if len(b.rounds) == 0 {
			b.problem, b.note = compare.TooSlow, "the time was up before its first sample"
		}
	}
	res := e.judge()
	for _, b := range e.benchmarks {
		if b.problem != "" {
			res.Rows = append(res.Rows, e.problemRows(b)...)
		}
	}
	slices.SortStableFunc(res.Rows, func(a, b *compare.Row) int {
		return cmp.Or(cmp.Compare(a.Package, b.Package), compareNames(a.Name, b.Name))
	})
	var unsettled []*benchmark
	rows := e.rowsByBenchmark(res)
	for _, b := range e.benchmarks {
		for _, r := range rows[b] {
			r.SourceChanged = b.sourceChanged()
		}
		if slices.ContainsFunc(rows[b], (*compare.Row).Suspect) {
			unsettled = append(unsettled, b)
		}
	}
	if len(e.skipped) > 0 {
		const most = 10
		e.warn(fmt.Sprintf("%s skipped and never ran, among them %s", compare.Count(len(e.skipped), "benchmark"), strings.Join(e.skipped[:min(len(e.skipped), most)], ", ")))
	}
	if res.Conclude(); res.Outcome == compare.Inconclusive && len(unsettled) > 0 && e.Base != "" {
		res.Settle = e.settleCommand(unsettled, rows)
	}
	return res
}

func (e *experiment) problemRows(b *benchmark) (rows []*compare.Row) {
	names := b.rowNames()
	if len(names) == 0 {
		names = []string{b.label()}
	}
	for _, name := range names {
		r := compare.NewRow(compare.Key{Package: b.pkg.path, Name: name, Unit: "sec/op"}, e.Compare)
		r.Verdict, r.Problem, r.Note, r.SeemsSlower = compare.Unknown, b.problem, b.note, b.seemsSlower
		rows = append(rows, r)
	}
	return rows
}

func (b *benchmark) sourceChanged() bool {
	before, now := b.pkg.sides[base], b.pkg.sides[work]
	if before == nil || now == nil {
		return false
	}
	old, wasThere := before.sources[topLevel(b.name)]
	current, isThere := now.sources[topLevel(b.name)]
	return wasThere && isThere && old != current
}

var digitsOrNot = regexp.MustCompile(`\d+|\D`)

// compareNames puts 9 before 10. The order in which benchmarks run would not do, since it may be a map's.
func compareNames(a, b string) int {
	return cmp.Or(slices.CompareFunc(digitsOrNot.FindAllString(a, -1), digitsOrNot.FindAllString(b, -1), func(a, b string) int {
		if a[0]-'0' < 10 && b[0]-'0' < 10 {
			a, b = strings.TrimLeft(a, "0"), strings.TrimLeft(b, "0")
			return cmp.Or(len(a)-len(b), cmp.Compare(a, b))
		}
		return cmp.Compare(a, b)
	}), cmp.Compare(a, b))
}

// settleCommand returns a command that measures only these benchmarks, for long enough.
func (e *experiment) settleCommand(unsettled []*benchmark, rows map[*benchmark][]*compare.Row) string {
	var packages, patterns []string
	var need time.Duration
	for _, b := range unsettled {
		if path := b.pkg.argument(e.Dir); !slices.Contains(packages, path) {
			packages = append(packages, path)
		}
		patterns = append(patterns, exactly(b.name))
		need += timeToSettle(b, rows[b])
	}
	need = max(30*time.Second, roundUp(need))
	words := slices.Concat([]string{"probe", "ab", "--base", e.Base}, packages, []string{"--bench", strings.Join(patterns, "|"), "--time", need.String()}, e.GateFlags)
	if len(e.TestFlags) > 0 {
		words = slices.Concat(words, []string{"--"}, e.TestFlags)
	}
	return CommandLine(words)
}

// CommandLine quotes words for a POSIX shell.
func CommandLine(words []string) string {
	words = slices.Clone(words)
	for i, word := range words {
		if word == "" || needsQuotes.MatchString(word) {
			words[i] = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
		}
	}
	return strings.Join(words, " ")
}

var needsQuotes = regexp.MustCompile(`[^\w./=:,%+@-]`)

// argument names the package for a command that is run in dir. A path works in any module.
func (p *testPackage) argument(dir string) string {
	rel, err := filepath.Rel(realPath(dir), realPath(p.sides[work].dir))
	if rel = filepath.ToSlash(rel); err != nil {
		return p.path
	} else if rel == "." || strings.HasPrefix(rel, "..") {
		return rel
	}
	return "./" + rel
}

// timeToSettle goes by an interval's width, which falls with the root of the rounds, until it clears the threshold.
func timeToSettle(b *benchmark, rows []*compare.Row) time.Duration {
	const least, most = 4, 25 // times as many rounds
	factor := float64(least)
	for _, r := range rows {
		if estimate, low, _ := r.Worsening(); r.Suspect() && r.Problem == "" {
			if shrink := (estimate - low) / (estimate - r.Threshold); shrink*shrink > factor {
				factor = min(shrink*shrink, most)
			}
		}
	}
	perRound := max(b.cost*sides/trees, b.seen[base].wall+b.seen[work].wall)
	return time.Duration(factor * float64(max(len(b.rounds), stages[0].rounds)) * float64(perRound))
}
