package gobuild

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spinwright/spinwright/internal/gate/child"
)

// A Variant is a change to how a module is built and run. It writes nothing to the user's folder.
type Variant struct {
	Overlay map[string][]byte // files that are replaced or added, by path
	Flags   []string          // for the go command; they win over the user's
	Env     []string
}

// Module returns the user's folder, built with a variant.
func (b *Builder) Module(ctx context.Context, v Variant) (*Module, error) {
	m, err := b.newModule(ctx, b.Dir, b.goEnv(), b.buildFlags(b.inputs))
	if err != nil {
		return nil, err
	}
	return m.With(v)
}

// With returns the module with one more variant.
func (m *Module) With(v Variant) (*Module, error) {
	changed := *m
	changed.packages, changed.overlay = map[string]*Package{}, map[string][]byte{}
	maps.Copy(changed.overlay, m.overlay)
	maps.Copy(changed.overlay, v.Overlay)
	overlay, err := writeOverlay(m.builder.Scratch(), changed.overlay)
	changed.env, changed.flags = slices.Concat(m.env, v.Env), slices.Concat(m.flags, v.Flags, []string{"-overlay=" + overlay})
	return &changed, err
}

func writeOverlay(dir string, files map[string][]byte) (string, error) {
	if err := os.Mkdir(dir, 0o700); err != nil {
		return "", err
	}
	overlay := struct{ Replace map[string]string }{map[string]string{}}
	for path, text := range files {
		overlay.Replace[path] = filepath.Join(dir, strconv.Itoa(len(overlay.Replace))+"-"+filepath.Base(path))
		if err := os.WriteFile(overlay.Replace[path], text, 0o600); err != nil {
			return "", err
		}
	}
	text, err := json.Marshal(overlay)
	if err != nil {
		return "", err
	}
	path := filepath.Join(dir, "overlay.json")
	return path, os.WriteFile(path, text, 0o600)
}

// Invocation returns the whole environment and the flags with which go builds the module.
func (m *Module) Invocation(ctx context.Context) (env, flags []string) {
	return child.Command(ctx, m.dir, m.env, "go").Env, m.flags
}

// Provides reports whether the module can import all these packages, from one that it depends on.
func (m *Module) Provides(ctx context.Context, packages ...string) bool {
	all, err := m.list(ctx, nil, packages)
	return err == nil && !slices.ContainsFunc(all, func(l listed) bool { return l.Error != nil || l.Module == nil || l.Module.Version == "" })
}

// Compile compiles packages and their tests. It returns the compiler's message for each that fails, by its name.
func (m *Module) Compile(ctx context.Context, packages []string) (map[string]string, error) {
	all, err := m.list(ctx, []string{"-export", "-deps", "-test"}, packages)
	failures := map[string]string{}
	for _, l := range all {
		if l.Error != nil {
			failures[l.ImportPath] = l.Error.Error()
		}
	}
	return failures, cmp.Or(ctx.Err(), err)
}

// Remarks returns what the compiler says of the main modules and their tests, given one more flag. What does not compile is left out.
func (m *Module) Remarks(ctx context.Context, flag string) (string, error) {
	args := slices.Concat([]string{"list", "-e", "-export", "-test", "-f={{.Name}}"}, m.flags, []string{"-gcflags=" + flag, "work"})
	cmd := child.Command(ctx, m.dir, m.env, "go", args...)
	var remarks strings.Builder
	cmd.Stderr = &remarks
	if err := cmd.Run(); err != nil {
		return "", fmt.Errorf("%w: %s", err, remarks.String())
	}
	return remarks.String(), nil
}

// Test runs the tests, and writes their events as go test -json does. Each package has so long, unless the user gave -timeout.
func (m *Module) Test(ctx context.Context, packages []string, limit time.Duration, events io.Writer) error {
	f := m.builder.Flags
	args := slices.Concat([]string{"test", "-json", "-vet=off"}, m.flags, f.linkFlags(""), packages,
		[]string{"-timeout=" + limit.String(), "-count=" + strconv.Itoa(max(1, f.Count)), "-run=" + f.tests, "-skip=" + f.Skip}, f.run)
	if f.Wrapped() {
		args = append(args, `-exec="`+strings.Join(f.wrapper, `" "`)+`"`)
	}
	cmd := child.Command(ctx, m.dir, m.env, "go", slices.Concat(args, []string{"-args"}, f.own)...)
	child.KillWhole(cmd)
	var stderr child.Transcript
	cmd.Stdout, cmd.Stderr = events, &stderr
	if err := cmd.Run(); err != nil && ctx.Err() == nil && stderr.String() != "" {
		return fmt.Errorf("%w%s", err, stderr.Excerpt())
	}
	return nil
}
