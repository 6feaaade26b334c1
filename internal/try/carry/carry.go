// Package carry lets another module import the library, with no network and no change to its files.
//
// The copy is a module of its own, under a path that nobody else has, and depends on nothing. It has
// the user's go line, since a higher one would raise theirs, and with it change their loop variables
// and GODEBUG defaults. Each of its files asks for the language that it needs, with a build constraint.
package carry

import (
	"bytes"
	_ "embed"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
)

// The module paths of the library and of its copy, and the oldest Go that builds them.
const (
	Published = "github.com/spinwright/spinwright"
	Carried   = "carried.invalid/spinwright"
	Language  = "go1.26"
)

// Recorder is the path of package recorder in the copy, where any module may import it.
const Recorder = Carried + "/recorder"

// Watch is that of package watch.
const Watch = Carried + "/watch"

var (
	//go:embed recorder/recorder.go
	recorderSource []byte
	//go:embed watch/watch.go
	watchSource []byte
	//go:embed watch/shake.go
	shakeSource []byte
)

// watchStart gives package watch the scenes of a library. That may be the user's own Spinwright, whose internal packages it cannot import.
const watchStart = `package watch

import (
	_ "unsafe"

	_ "%[1]s/tas"
)

//go:linkname lookAtLocks %[1]s/internal/wait/lockdebug.Look
func lookAtLocks() []byte

func init() { Start(lookAtLocks) }
`

// AddWatch adds package watch to the copy, for a module whose locks come from a library.
func (w *Wiring) AddWatch(library string) error {
	return writeFiles(w.library, map[string][]byte{
		"watch/watch.go": adapt(watchSource), "watch/shake.go": adapt(shakeSource), "watch/start.go": fmt.Appendf(nil, watchStart, library),
	})
}

// writeLibrary writes the copy. Without features, it uses no optional instruction.
func writeLibrary(source fs.FS, dir, goLine string, features bool) error {
	files := standIns(features)
	files["recorder/recorder.go"] = recorderSource
	files["go.mod"] = []byte(goMod(Carried, goLine))
	err := fs.WalkDir(source, ".", func(name string, d fs.DirEntry, err error) error {
		if err == nil && !d.IsDir() && !strings.HasSuffix(name, "_test.go") {
			files[name], err = fs.ReadFile(source, name)
		}
		return err
	})
	if err != nil {
		return err
	}
	for name, text := range files {
		if path.Ext(name) == ".go" {
			files[name] = adapt(text)
		}
	}
	return writeFiles(dir, files)
}

func writeFiles(dir string, files map[string][]byte) error {
	for name, text := range files {
		name = filepath.Join(dir, filepath.FromSlash(name))
		if err := os.MkdirAll(filepath.Dir(name), 0o700); err != nil {
			return err
		}
		if err := os.WriteFile(name, text, 0o600); err != nil {
			return err
		}
	}
	return nil
}

func goMod(module, goLine string) string {
	if goLine == "" {
		return fmt.Sprintf("module %q\n", module)
	}
	return fmt.Sprintf("module %q\n\ngo %s\n", module, goLine)
}

// adapt changes a Go file's imports to the copy's, and gives it its language.
func adapt(text []byte) []byte {
	text = bytes.ReplaceAll(text, []byte(`"`+Published+`/`), []byte(`"`+Carried+`/`))
	text = bytes.ReplaceAll(text, []byte(`"golang.org/x/sys/`), []byte(`"`+Carried+`/`+standInDir))
	const directive = "//go:build "
	for line := range bytes.Lines(text) {
		if constraint, ok := bytes.CutPrefix(line, []byte(directive)); ok {
			return bytes.Replace(text, line, fmt.Appendf(nil, "%s%s && (%s)\n", directive, Language, bytes.TrimSpace(constraint)), 1)
		}
	}
	return append([]byte(directive+Language+"\n\n"), text...)
}
