package main

import (
	"context"
	"encoding/csv"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/spinwright/spinwright/internal/render"
	"github.com/spinwright/spinwright/internal/test/testkit"
)

// benchstat runs the real one, at the version in go.mod.
func benchstat(t *testing.T, args ...string) string {
	out, err := testkit.Go(t, nil, append([]string{"run", "golang.org/x/perf/cmd/benchstat"}, args...)...)
	if err != nil {
		t.Fatal(out)
	}
	return out
}

func TestBenchstatReadsResultsWithoutAWarning(t *testing.T) {
	needHardware(t)
	var files []string
	for i := range 2 {
		files = append(files, filepath.Join(t.TempDir(), fmt.Sprint(i, ".txt")))
		measured(t, "run fetchadd fence --workers 1,2 --think 0 --mode thread --output "+files[i])
	}
	for want, args := range map[string][]string{"casloop": {"-col", "/variant", files[0]}, "vs base": files} {
		out := benchstat(t, args...)
		if testkit.Has(t, out, want, "cpu-sec/op", "vs base"); strings.ContainsAny(out, "¹²³") || strings.Contains(out, ".txt:") {
			t.Errorf("benchstat %v:\n%s", args, out)
		}
	}
}

func TestCompareAgreesWithBenchstat(t *testing.T) {
	rng, dir := rand.New(rand.NewPCG(2, 2)), t.TempDir()
	var files []string
	for side := range 2 {
		var text string
		for row, n := range []int{6, 10, 10, 13, 24, 30, 60} {
			for range n + side {
				text += fmt.Sprintf("BenchmarkRow%d 1 %d ns/op\n", row, 100+3*side*row+rng.IntN(10+200*(row%2)))
			}
		}
		files = append(files, write(t, filepath.Join(dir, fmt.Sprint(side)), text))
	}
	ours := decode[render.Comparison](t, probe(t, "compare --format json "+strings.Join(files, " "), exitFailed).stdout)
	r := csv.NewReader(strings.NewReader(benchstat(t, append([]string{"-format", "csv"}, files...)...)))
	r.FieldsPerRecord = -1
	theirs, err := r.ReadAll()
	testkit.Must(t, err)
	for i, row := range ours.Rows {
		want := theirs[2+i]
		for column, side := range map[int]struct {
			center   float64
			interval [2]float64
		}{1: {*row.Old, *row.OldInterval}, 3: {*row.New, *row.NewInterval}} {
			center, _ := strconv.ParseFloat(want[column], 64)
			spread := fmt.Sprintf("%.0f%%", 100*max(side.interval[1]/side.center-1, 1-side.interval[0]/side.center))
			if math.Abs(center/side.center-1) > 1e-9 || spread != want[column+1] || !strings.HasPrefix(want[6], fmt.Sprintf("p=%.3f ", *row.P)) {
				t.Errorf("benchstat has %v; we have %v ±%s, p=%v", want, side.center, spread, *row.P)
			}
		}
	}
}

func TestSlowReportInABrowser(t *testing.T) {
	testkit.Slow(t)
	chromium, dir := testkit.Tool(t, "chromium"), t.TempDir()
	results := write(t, filepath.Join(dir, "results.txt"), strings.Replace(read(t, "testdata/v2.txt"), "\ncpu: ", "\ncpu: "+hostile, 1))
	page := probe(t, "report --format html testdata/v1.txt "+results, exitFine).stdout
	if outside := regexp.MustCompile(`(?:src|href)="[^d][^"]*"|url\(|@import`).FindString(page); outside != "" {
		t.Errorf("the page refers to %s", outside)
	}
	// The test's own script, which the page's policy would forbid, reports on the images.
	page = strings.Replace(page, "default-src 'none';", "default-src 'none'; script-src 'unsafe-inline';", 1) +
		`<script>onload = () => document.body.append("drawn " + [...document.images].filter(i => i.naturalWidth > 200).length + " title " + document.title)</script>`
	args := []string{
		"--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking", "--disable-component-update", "--disable-sync",
		"--host-resolver-rules=MAP * ~NOTFOUND", "--user-data-dir=" + filepath.Join(dir, "browser"), "--dump-dom", "file://" + write(t, filepath.Join(dir, "report.html"), page),
	}
	if os.Geteuid() == 0 {
		args = append(args, "--no-sandbox")
	}
	ctx, cancel := context.WithTimeout(t.Context(), testkit.Patience)
	defer cancel()
	dom, err := exec.CommandContext(ctx, chromium, args...).Output()
	testkit.Must(t, err)
	testkit.Has(t, regexp.MustCompile(`src="[^"]*"`).ReplaceAllString(string(dom), ""),
		fmt.Sprintf("drawn %d title Spinwright probe report", strings.Count(page, "<img")), "A bare spinlock", "ttas+pause over ttas+loop", "Throughput, 95% intervals", "Worst-case loss", "Fairness", "99th-percentile")
}
