package ab

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"
)

// goFlags are the user's go test flags, sorted by who takes them.
type goFlags struct {
	build, run []string
	benchtime  string
}

func splitFlags(args []string) (f goFlags, err error) {
	runSwitches := []string{"benchmem", "short", "v", "failfast", "fullpath"}
	runValues := []string{"benchtime", "cpu", "timeout", "parallel", "skip", "shuffle"}
	buildSwitches := []string{"a", "race", "msan", "asan", "trimpath", "cover", "x", "work", "linkshared", "modcacherw", "buildvcs"}
	for len(args) > 0 {
		arg := args[0]
		args = args[1:]
		name, value, hasValue := strings.Cut(strings.TrimPrefix(strings.TrimLeft(arg, "-"), "test."), "=")
		switch {
		case !strings.HasPrefix(arg, "-"):
			return f, fmt.Errorf("%q after -- is not a flag; packages go before the --", arg)
		case name == "args":
			f.run = append(f.run, args...)
			return f, nil
		case slices.Contains([]string{"bench", "count", "run", "c", "o", "json", "exec", "list", "C"}, name):
			return f, fmt.Errorf("ab sets -%s itself; choose benchmarks with --bench, and the effort with --time", name)
		case !hasValue && (slices.Contains(runSwitches, name) || slices.Contains(buildSwitches, name)):
			value = "true"
		case !hasValue && len(args) == 0:
			return f, fmt.Errorf("-%s needs a value", name)
		case !hasValue:
			value, args = args[0], args[1:]
		}
		switch {
		case name == "benchtime":
			f.benchtime = value
		case slices.Contains(runSwitches, name) || slices.Contains(runValues, name):
			f.run = append(f.run, "-test."+name+"="+value)
		default:
			f.build = append(f.build, "-"+name+"="+value)
		}
	}
	return f, nil
}

// A binary is one package's tests, on one side.
type binary struct {
	pkg, dir, path string
}

// build compiles the packages that have tests. On the base's side, a pattern
// may name what does not exist yet.
func build(ctx context.Context, dir, into string, patterns, flags []string, isBase bool) ([]binary, error) {
	list := slices.Concat([]string{"list", "-e", "-json=ImportPath,Dir,GoFiles,TestGoFiles,XTestGoFiles,Error"}, flags, []string{"--"}, patterns)
	out, err := output(command(ctx, dir, nil, "go", list...))
	if err != nil && isBase {
		if gomod, _ := output(command(ctx, dir, nil, "go", "env", "GOMOD")); gomod == os.DevNull {
			return nil, nil // the whole module is new
		}
	}
	if err != nil {
		return nil, err
	}
	var binaries []binary
	for dec := json.NewDecoder(strings.NewReader(out)); dec.More(); {
		var p struct {
			ImportPath, Dir                    string
			GoFiles, TestGoFiles, XTestGoFiles []string
			Error                              *struct{ Err string }
		}
		if err := dec.Decode(&p); err != nil {
			return nil, err
		}
		tests := len(p.TestGoFiles) + len(p.XTestGoFiles)
		if p.Error != nil && (!isBase || tests+len(p.GoFiles) > 0) {
			return nil, errors.New(p.Error.Err)
		}
		if tests == 0 {
			continue
		}
		b := binary{p.ImportPath, p.Dir, filepath.Join(into, strconv.Itoa(len(binaries))+".test.exe")}
		args := slices.Concat([]string{"test", "-c", "-vet=off", "-o", b.path}, flags, []string{b.pkg})
		if _, err := output(command(ctx, dir, nil, "go", args...)); err != nil {
			return nil, fmt.Errorf("%s does not build: %w", b.pkg, err)
		}
		binaries = append(binaries, b)
	}
	return binaries, nil
}

// run runs benchmarks in the package's own folder, as go test does.
func (b binary) run(ctx context.Context, pattern, benchtime string, flags []string) (out string, took time.Duration, err error) {
	args := append([]string{"-test.run=^$", "-test.bench=" + pattern, "-test.benchtime=" + benchtime}, flags...)
	cmd := command(ctx, b.dir, nil, b.path, args...)
	start := time.Now()
	text, err := cmd.CombinedOutput()
	if err != nil {
		const tail = 2000
		err = fmt.Errorf("a benchmark in %s failed (%w):\n%s", b.pkg, err, text[max(0, len(text)-tail):])
	}
	return string(text), time.Since(start), err
}
