package gobuild

import (
	"cmp"
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spinwright/spinwright/internal/gate/paths"
)

// Flags are the user's flags for go test, sorted by who takes them.
type Flags struct {
	Dir string // where go test would run

	build   []string
	ldflags []string          // each value, which may begin with a pattern
	inputs  map[string]string // files that the build reads, by flag

	wrapper []string          // -exec
	run     []string          // for package testing
	outputs map[string]string // files that a run writes, by flag
	own     []string          // for the tests themselves

	Bench, Benchtime, Skip string
	tests                  string // -run, which does not apply to benchmarks
	Count                  int
}

// The flags that go test knows, by what becomes of them. Any other is the test's own.
var (
	buildSwitches = strings.Fields("a race msan asan cover trimpath linkshared modcacherw buildvcs x work")
	buildValues   = strings.Fields("p asmflags buildmode compiler covermode coverpkg gccgoflags gcflags installsuffix mod tags toolexec")
	buildInputs   = strings.Fields("modfile overlay pgo pkgdir")
	runSwitches   = strings.Fields("benchmem short v failfast fullpath artifacts")
	runValues     = strings.Fields("cpu timeout parallel shuffle blockprofilerate memprofilerate mutexprofilefraction fuzztime fuzzminimizetime")
	runOutputs    = strings.Fields("outputdir cpuprofile memprofile blockprofile mutexprofile coverprofile trace")
	ourValues     = strings.Fields("C ldflags exec bench benchtime run skip count")
	// No vet is run, and --format says how the result is printed.
	idleSwitches, idleValues = []string{"json"}, []string{"vet"}
	// With these go test would run no benchmark, or keep a binary where ab has dozens.
	refusedSwitches, refusedValues = []string{"c", "n"}, []string{"o", "list", "fuzz"}

	switches = slices.Concat(buildSwitches, runSwitches, idleSwitches, refusedSwitches)
	values   = slices.Concat(buildValues, buildInputs, runValues, runOutputs, ourValues, idleValues, refusedValues)
)

// readFlags reads GOFLAGS and then the command line. GOFLAGS is passed on as flags, so that its paths can be changed for the base.
func readFlags(dir, inherited string, args []string) (Flags, error) {
	f := Flags{Dir: dir, inputs: map[string]string{}, outputs: map[string]string{}}
	for _, arg := range splitQuoted(inherited) {
		name, value, hasValue := splitFlag(arg)
		if !hasValue {
			value = "true"
		}
		if slices.Contains(switches, name) || slices.Contains(values, name) { // others are for other commands
			if err := f.set(name, value); err != nil {
				return f, fmt.Errorf("GOFLAGS: %w", err)
			}
		}
	}
	return f, f.parse(args)
}

func splitFlag(arg string) (name, value string, hasValue bool) {
	return strings.Cut(strings.TrimPrefix(strings.TrimLeft(arg, "-"), "test."), "=")
}

func (f *Flags) parse(args []string) error {
	for len(args) > 0 {
		arg := args[0]
		args = args[1:]
		name, value, hasValue := splitFlag(arg)
		switch {
		case arg == "-args" || arg == "--args" || arg == "--":
			f.own = append(f.own, args...)
			return nil
		case !strings.HasPrefix(arg, "-") && len(f.own) == 0:
			return fmt.Errorf("%q after -- is not a flag; packages go before the --", arg)
		case !strings.HasPrefix(arg, "-"), !slices.Contains(switches, name) && !slices.Contains(values, name):
			f.own = append(f.own, arg)
			continue
		case hasValue:
		case slices.Contains(switches, name):
			value = "true"
		case len(args) == 0:
			return fmt.Errorf("-%s needs a value", name)
		default:
			value, args = args[0], args[1:]
		}
		if err := f.set(name, value); err != nil {
			return err
		}
	}
	return nil
}

func (f *Flags) set(name, value string) error {
	among := func(lists ...[]string) bool { return slices.Contains(slices.Concat(lists...), name) }
	switch {
	case among(refusedSwitches, refusedValues):
		return fmt.Errorf("-%s does not go with this command, which builds and runs the benchmarks itself", name)
	case among(buildSwitches, buildValues), name == "pgo" && (value == "auto" || value == "off"):
		f.build = append(f.build, "-"+name+"="+value)
		delete(f.inputs, name)
	case among(buildInputs):
		f.inputs[name] = paths.From(f.Dir, value)
	case among(runSwitches, runValues):
		f.run = append(f.run, "-test."+name+"="+value)
	case among(runOutputs):
		f.outputs[name] = value
		if name == "coverprofile" {
			f.build = append(f.build, "-cover")
		}
	case among(ourValues):
		return f.setOurs(name, value)
	}
	return nil
}

func (f *Flags) setOurs(name, value string) (err error) {
	switch name {
	case "C":
		f.Dir = paths.Real(paths.From(f.Dir, value))
	case "ldflags":
		f.ldflags = append(f.ldflags, value)
	case "exec":
		f.wrapper = splitQuoted(value)
	case "bench":
		f.Bench = value
	case "run":
		f.tests = value
	case "skip":
		f.Skip = value
		_, err = regexp.Compile(value)
	case "count":
		f.Count, err = strconv.Atoi(value)
	case "benchtime":
		f.Benchtime = value
		if count, isCount := strings.CutSuffix(value, "x"); isCount {
			_, err = strconv.ParseUint(count, 10, 31)
		} else {
			_, err = time.ParseDuration(value)
		}
	}
	if err != nil {
		return fmt.Errorf("-%s: %w", name, err)
	}
	return nil
}

// quotedField is one field as the go command splits them. There are no escapes.
var quotedField = regexp.MustCompile(`"([^"]*)"|'([^']*)'|(\S+)`)

func splitQuoted(text string) (fields []string) {
	for _, m := range quotedField.FindAllStringSubmatch(text, -1) {
		fields = append(fields, m[1]+m[2]+m[3])
	}
	return fields
}

// linkFlags puts ours before each of the user's values, since go takes only the last value that matches a package.
func (f *Flags) linkFlags(ours string) []string {
	flags := []string{"-ldflags=" + ours}
	for _, value := range f.ldflags {
		var pattern string
		if value = strings.TrimSpace(value); !strings.HasPrefix(value, "-") {
			if at := strings.IndexByte(value, '='); at >= 0 {
				pattern, value = value[:at+1], value[at+1:]
			}
		}
		flags = append(flags, "-ldflags="+pattern+ours+" "+value)
	}
	return flags
}

// Value returns what the user gave a flag of the build, such as "tags", or "".
func (f *Flags) Value(name string) (value string) {
	for _, flag := range f.build {
		if given, ok := strings.CutPrefix(flag, "-"+name+"="); ok {
			value = given
		}
	}
	return cmp.Or(f.inputs[name], value)
}

// DropCoverage takes out the flags that turn it on, and reports whether there were any.
func (f *Flags) DropCoverage() bool {
	before := len(f.build)
	f.build = slices.DeleteFunc(f.build, func(flag string) bool { return strings.HasPrefix(flag, "-cover") })
	delete(f.outputs, "coverprofile")
	return len(f.build) < before
}

// ChoosesTests reports whether -run was given.
func (f *Flags) ChoosesTests() bool { return f.tests != "" && f.tests != "^$" }

// Wrapped reports whether the tests run under another program, by -exec.
func (f *Flags) Wrapped() bool { return len(f.wrapper) > 0 }

// buildFlags returns those of a build that reads these files.
func (f *Flags) buildFlags(inputs map[string]string) []string {
	flags := slices.Clone(f.build)
	for _, name := range slices.Sorted(maps.Keys(inputs)) {
		flags = append(flags, "-"+name+"="+inputs[name])
	}
	return flags
}

// outputFlags has a run write the profiles that the user asked for: where they said, or else in a folder aside.
func (f *Flags) outputFlags(aside string) (flags []string) {
	for _, name := range slices.Sorted(maps.Keys(f.outputs)) {
		path := f.outputs[name]
		if aside != "" {
			path = filepath.Join(aside, name)
		}
		if name != "outputdir" {
			flags = append(flags, "-test."+name+"="+path)
		}
	}
	return append(flags, "-test.outputdir="+cmp.Or(aside, paths.From(f.Dir, f.outputs["outputdir"])))
}
