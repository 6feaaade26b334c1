package ab

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"
)

// A Suite is the tests and benchmarks of one source tree, which it builds in several ways and never writes to.
type Suite struct {
	e      *experiment
	common Variant
	plain  *module
	builds map[*Variant]*variantBuild
	serial int // of the last name that was made in the scratch folder
}

// A Variant is one way to build and run the tree.
type Variant struct {
	Name    string
	Overlay map[string][]byte // files that are replaced or added, by path
	Flags   []string          // for the go command; they win over the user's
	Env     []string
}

// OpenSuite reads the options. It does not use Base or Explain. The caller must call Close.
func OpenSuite(ctx context.Context, o Options) (*Suite, error) {
	e, err := newExperiment(ctx, o)
	if err != nil {
		return nil, err
	}
	s := &Suite{e: e, builds: map[*Variant]*variantBuild{}}
	if e.flags.inputs["overlay"] != "" {
		s.Close()
		return nil, errors.New("-overlay does not go with this command, which makes an overlay of its own")
	}
	return s, nil
}

// Close removes all that was built.
func (s *Suite) Close() { os.RemoveAll(s.e.scratch) }

// Dir is where go test would run.
func (s *Suite) Dir() string { return s.e.flags.dir }

// Scratch returns a path, at which there is nothing yet, that Close removes. All have one length.
func (s *Suite) Scratch() string {
	s.serial++
	return filepath.Join(s.e.scratch, fmt.Sprintf("%04d", s.serial))
}

// Flag returns the value that the user gave a flag of the build, such as "tags", or "".
func (s *Suite) Flag(name string) (value string) {
	for _, flag := range s.e.flags.build {
		if given, ok := strings.CutPrefix(flag, "-"+name+"="); ok {
			value = given
		}
	}
	return cmp.Or(s.e.flags.inputs[name], value)
}

// Wrapped reports whether the tests run under another program, by -exec.
func (s *Suite) Wrapped() bool { return len(s.e.flags.wrapper) > 0 }

// Warnings are those so far.
func (s *Suite) Warnings() []string { return s.e.warnings }

// Warn adds one.
func (s *Suite) Warn(message string) { s.e.warn(message) }

// GoEnv returns some of the go command's settings.
func (s *Suite) GoEnv(ctx context.Context, names ...string) (values map[string]string, err error) {
	out, err := output(command(ctx, s.Dir(), []string{noFlags}, "go", append([]string{"env", "-json"}, names...)...))
	if err == nil {
		err = json.Unmarshal([]byte(out), &values)
	}
	return values, err
}

// Prepare sets what all builds have in common, and the packages if the user named none. It comes before the methods below.
func (s *Suite) Prepare(ctx context.Context, common Variant, packages []string) (err error) {
	s.common, s.e.Packages = common, packages
	s.plain, err = s.moduleFor(ctx, new(Variant))
	return err
}

// Invocation returns the whole environment and the flags with which go builds the plain tree.
func (s *Suite) Invocation(ctx context.Context) (env, flags []string) {
	return command(ctx, s.Dir(), s.plain.env, "go").Env, s.plain.flags
}

func (s *Suite) moduleFor(ctx context.Context, v *Variant) (*module, error) {
	m := &module{dir: s.Dir(), env: slices.Concat(s.e.goEnv(), s.common.Env, v.Env), flags: slices.Clone(s.e.flags.build)}
	for _, name := range slices.Sorted(maps.Keys(s.e.flags.inputs)) {
		m.flags = append(m.flags, "-"+name+"="+s.e.flags.inputs[name])
	}
	overlay, err := s.writeOverlay(s.common.Overlay, v.Overlay)
	if err != nil {
		return nil, err
	}
	m.flags = slices.Concat(m.flags, s.common.Flags, v.Flags, []string{"-overlay=" + overlay})
	return m, m.readVersion(ctx)
}

func (s *Suite) writeOverlay(parts ...map[string][]byte) (string, error) {
	dir := s.Scratch()
	if err := os.Mkdir(dir, 0o700); err != nil {
		return "", err
	}
	overlay := struct{ Replace map[string]string }{map[string]string{}}
	for _, files := range parts {
		for path, text := range files {
			overlay.Replace[path] = filepath.Join(dir, strconv.Itoa(len(overlay.Replace))+"-"+filepath.Base(path))
			if err := os.WriteFile(overlay.Replace[path], text, 0o600); err != nil {
				return "", err
			}
		}
	}
	text, err := json.Marshal(overlay)
	if err != nil {
		return "", err
	}
	path := filepath.Join(dir, "overlay.json")
	return path, os.WriteFile(path, text, 0o600)
}

// Provides reports whether the build can import all these packages, from a module that it depends on.
func (s *Suite) Provides(ctx context.Context, paths ...string) bool {
	all, err := s.plain.list(ctx, nil, paths)
	return err == nil && !slices.ContainsFunc(all, func(l listed) bool { return l.Error != nil || l.Module == nil || l.Module.Version == "" })
}

// Compile compiles packages and their tests. It returns the compiler's message for each that fails, by its name.
func (s *Suite) Compile(ctx context.Context, v *Variant, packages []string) (map[string]string, error) {
	m, err := s.moduleFor(ctx, v)
	if err != nil {
		return nil, err
	}
	all, err := m.list(ctx, []string{"-export", "-deps", "-test"}, packages)
	failures := map[string]string{}
	for _, l := range all {
		if l.Error != nil {
			failures[l.ImportPath] = l.Error.Error()
		}
	}
	return failures, cmp.Or(ctx.Err(), err)
}

// Test runs the tests, and writes their events as go test -json does. Each package has so long, unless the user gave -timeout.
func (s *Suite) Test(ctx context.Context, v *Variant, limit time.Duration, events io.Writer) error {
	m, err := s.moduleFor(ctx, v)
	if err != nil {
		return err
	}
	f := s.e.flags
	args := slices.Concat([]string{"test", "-json", "-vet=off"}, m.flags, f.linkFlags(""), s.e.Packages,
		[]string{"-timeout=" + limit.String(), "-count=" + strconv.Itoa(max(1, f.count)), "-run=" + f.tests, "-skip=" + f.skip}, f.run)
	if s.Wrapped() {
		args = append(args, `-exec="`+strings.Join(f.wrapper, `" "`)+`"`)
	}
	cmd := command(ctx, m.dir, m.env, "go", slices.Concat(args, []string{"-args"}, f.own)...)
	killWhole(cmd)
	var stderr transcript
	cmd.Stdout, cmd.Stderr = events, &stderr
	if err := cmd.Run(); err != nil && ctx.Err() == nil && stderr.String() != "" {
		return errors.New(describeFailure(err, stderr.String()))
	}
	return nil
}
