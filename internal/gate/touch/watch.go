package touch

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spinwright/spinwright/internal/gate/checkout"
	"github.com/spinwright/spinwright/internal/gate/gobuild"
	"github.com/spinwright/spinwright/internal/gate/paths"
)

// A Watch sees whether a package's runs look at a changed file. It has two witnesses, since neither sees all:
//
//   - The kernel reports each file or folder that is opened, by any process and at any time, but not a stat.
//   - The log of package testing has each stat, but begins only after the init functions and TestMain's set-up.
type Watch struct {
	Diff
	differs map[string]bool // the changed files, and the folders whose lists of names changed, in both trees
	opened  func() (paths []string, ok bool)
	logs    map[string]string // the folder that each run began in, by its log
}

// Watch starts one.
func (d Diff) Watch() *Watch {
	w := &Watch{Diff: d, differs: map[string]bool{}, logs: map[string]string{}}
	folders := map[string]bool{}
	for _, f := range d.Files {
		for name := f.Name; ; name = filepath.Dir(name) {
			onBothSides := true
			for _, root := range []string{d.Base.Root, d.Base.Working} {
				path := filepath.Join(root, name)
				w.differs[path], onBothSides = true, onBothSides && paths.Exists(path)
				if name != "." {
					folders[filepath.Dir(path)] = true
				}
			}
			if onBothSides {
				break
			}
		}
	}
	w.opened = notify(slices.DeleteFunc(slices.Collect(maps.Keys(folders)), func(dir string) bool { return !paths.Exists(dir) }))
	return w
}

// Log returns the flag with which a run of a package writes a log to this path.
func (w *Watch) Log(p *gobuild.Package, path string) string {
	w.logs[path] = p.Dir
	return "-test.testlogfile=" + path
}

// Touched ends the watch.
func (w *Watch) Touched() bool {
	seen, ok := w.opened()
	// The kernel reports what a link leads to, and not the link.
	if blind := !ok || slices.ContainsFunc(w.Files, func(f checkout.Change) bool { return f.Link }); blind && !w.OnlyText() {
		return true
	}
	for log, dir := range w.logs {
		text, _ := os.ReadFile(log) // a run that crashed has none
		seen = append(seen, logged(string(text), dir)...)
	}
	return slices.ContainsFunc(seen, func(path string) bool { return w.differs[path] })
}

// logged returns the paths in a log of package testing.
func logged(log, dir string) (seen []string) {
	for line := range strings.Lines(log) {
		switch verb, name, _ := strings.Cut(strings.TrimSuffix(line, "\n"), " "); verb {
		case "chdir":
			dir = name
		case "open":
			seen = append(seen, paths.Real(paths.From(dir, name)))
		case "stat":
			// A folder's own status is the same whatever is in it.
			if info, err := os.Stat(paths.From(dir, name)); err != nil || !info.IsDir() {
				seen = append(seen, paths.Real(paths.From(dir, name)))
			}
		}
	}
	return seen
}
