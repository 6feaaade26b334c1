package carry

import (
	"errors"
	"fmt"
	"go/version"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"golang.org/x/mod/modfile"
)

// Settings names those of "go env" that Install needs.
var Settings = []string{"GOMOD", "GOWORK", "GOVERSION", "GOOS", "GOARCH"}

// A Target is a module or a workspace, as the user builds it.
type Target struct {
	Env          map[string]string // the Settings
	Mod, Modfile string            // the flags of those names, or ""
	Wrapped      bool              // its programs run under another, which may emulate another CPU
}

// A Wiring is what the go command must be told. It serves builds that do not import the copy too, so that two builds differ in nothing else.
type Wiring struct {
	Overlay map[string][]byte
	Flags   []string
	Env     []string

	Root      string // the folder of go.work, or else of go.mod
	Workspace bool
	WorkFile  string // its go.work, or ""
	Vendored  bool

	library string // the folder of the copy
}

// Install writes a copy of the source in a new folder.
func Install(source fs.FS, t Target, dir string) (*Wiring, error) {
	if err := t.check(); err != nil {
		return nil, err
	}
	// With -mod=mod the go command would feel free to rewrite go.mod.
	w := &Wiring{Overlay: map[string][]byte{}, Flags: []string{"-mod=readonly"}}
	wire := w.intoModule
	if w.Workspace = t.Env["GOWORK"] != "" && t.Env["GOWORK"] != "off"; w.Workspace {
		wire = w.intoWorkspace
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	w.library = filepath.Join(dir, "spinwright")
	goLine, err := wire(t, w.library)
	if err != nil {
		return nil, err
	}
	return w, writeLibrary(source, w.library, goLine, !t.Wrapped)
}

func (t Target) check() error {
	toolchain, _, _ := strings.Cut(t.Env["GOVERSION"], " ")
	switch {
	case t.Env["GOMOD"] == "":
		return errors.New("modules are turned off; unset GO111MODULE")
	case t.Env["GOMOD"] == os.DevNull && (t.Env["GOWORK"] == "" || t.Env["GOWORK"] == "off"):
		return errors.New("there is no go.mod in this folder or above it; run this in a Go module")
	case version.IsValid(toolchain) && version.Compare(toolchain, Language) < 0:
		return fmt.Errorf("the library needs a toolchain of %s or later, and this is %s; the module's go line can stay, with GOTOOLCHAIN=%s.0 for this command", Language, toolchain, Language)
	case t.Env["GOOS"] != runtime.GOOS || t.Env["GOARCH"] != runtime.GOARCH:
		return fmt.Errorf("go builds for %s/%s, and this probe is for %s/%s; unset GOOS and GOARCH, or use a probe for that platform", t.Env["GOOS"], t.Env["GOARCH"], runtime.GOOS, runtime.GOARCH)
	}
	return nil
}

// vendorList returns modules.txt if the go command would build from the vendor folder.
func (w *Wiring) vendorList(t Target, goLine string) (string, error) {
	text, err := os.ReadFile(filepath.Join(w.Root, "vendor", "modules.txt"))
	if errors.Is(err, fs.ErrNotExist) && t.Mod != "vendor" {
		return "", nil
	}
	byDefault := version.Compare("go"+goLine, "go1.14") >= 0 && strings.HasPrefix(string(text), "## workspace") == w.Workspace
	w.Vendored = t.Mod == "vendor" || t.Mod == "" && byDefault
	return string(text), err
}

func goLineOf(line *modfile.Go) string {
	if line == nil {
		return ""
	}
	return line.Version
}

// intoModule overlays go.mod with one that requires the copy.
func (w *Wiring) intoModule(t Target, library string) (goLine string, err error) {
	path := t.Env["GOMOD"]
	if w.Root = filepath.Dir(path); t.Modfile != "" {
		path = t.Modfile
	}
	text, err := os.ReadFile(path)
	if err != nil {
		return "", err
	}
	// It is lax about directives that are newer than the parser, and they stay, since the text is only added to.
	file, err := modfile.ParseLax(path, text, nil)
	if err != nil {
		return "", err
	}
	list, err := w.vendorList(t, goLineOf(file.Go))
	if err != nil {
		return "", err
	}
	if w.Vendored {
		text = w.unvendor(file, list)
	}
	w.Overlay[path] = append(text, replacement(Carried, "v0.0.0", library)...)
	return goLineOf(file.Go), nil
}

func replacement(module, version, dir string) string {
	return fmt.Sprintf("\nrequire %q %s\nreplace %[1]q => %[3]q\n", module, version, dir)
}

// unvendor returns a go.mod that takes each vendored module from where it is, by a replace directive.
// With -mod=vendor there could be no other module, since modules.txt is read past any overlay.
func (w *Wiring) unvendor(file *modfile.File, list string) []byte {
	kept := new(modfile.FileSyntax)
	for _, statement := range file.Syntax.Stmt {
		var words []string
		switch s := statement.(type) {
		case *modfile.Line:
			words = s.Token
		case *modfile.LineBlock:
			words = s.Token
		}
		if len(words) > 0 && words[0] != "require" && words[0] != "replace" && words[0] != "exclude" {
			kept.Stmt = append(kept.Stmt, statement)
		}
	}
	text := modfile.Format(kept)
	for _, m := range readVendored(list) {
		dir := filepath.Join(w.Root, "vendor", filepath.FromSlash(m.path))
		w.Overlay[filepath.Join(dir, "go.mod")] = []byte(goMod(m.path, m.goLine))
		text = append(text, replacement(m.path, m.version, dir)...)
	}
	return text
}

// A vendored is one module of modules.txt.
type vendored struct{ path, version, goLine string }

// readVendored reads "# PATH VERSION", which may be followed by a line such as "## explicit; go 1.21".
func readVendored(list string) (modules []vendored) {
	current := new(vendored)
	for line := range strings.Lines(list) {
		switch words := strings.Fields(strings.ReplaceAll(line, ";", " ")); {
		case len(words) >= 3 && words[0] == "#" && words[2] != "=>":
			modules = append(modules, vendored{path: words[1], version: words[2]})
			current = &modules[len(modules)-1]
		case len(words) > 0 && words[0] == "#": // a replacement for any version, which has no files
			current = new(vendored)
		case len(words) > 0 && words[0] == "##":
			for i, word := range words[:len(words)-1] {
				if word == "go" {
					current.goLine = words[i+1]
				}
			}
		}
	}
	return modules
}

// intoWorkspace makes a go.work that uses the copy.
func (w *Wiring) intoWorkspace(t Target, library string) (goLine string, err error) {
	path := t.Env["GOWORK"]
	w.Root, w.WorkFile = filepath.Dir(path), path
	text, err := os.ReadFile(path)
	if err != nil {
		return "", err
	}
	file, err := modfile.ParseWork(path, text, nil)
	if err != nil {
		return "", err
	}
	if _, err := w.vendorList(t, goLineOf(file.Go)); err != nil {
		return "", err
	}
	use := fmt.Sprintf("\nuse %q\n", library)
	if w.Vendored {
		w.Overlay[path], w.Flags = append(text, use...), []string{"-mod=vendor"}
		return goLineOf(file.Go), nil
	}
	// The go command adds to go.work.sum whenever it likes, so this go.work stands elsewhere, with a copy of that.
	for _, u := range file.Use {
		w.anchor(u.Syntax, u.Path)
	}
	for _, r := range file.Replace {
		if r.New.Version == "" {
			w.anchor(r.Syntax, r.New.Path)
		}
	}
	moved := filepath.Join(filepath.Dir(library), "go.work")
	w.Env = []string{"GOWORK=" + moved}
	sums, err := os.ReadFile(path + ".sum")
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return "", err
	}
	return goLineOf(file.Go), errors.Join(os.WriteFile(moved, append(modfile.Format(file.Syntax), use...), 0o600), os.WriteFile(moved+".sum", sums, 0o600))
}

// anchor makes the folder that a line ends with absolute.
func (w *Wiring) anchor(line *modfile.Line, dir string) {
	if !filepath.IsAbs(dir) {
		line.Token[len(line.Token)-1] = modfile.AutoQuote(filepath.Join(w.Root, dir))
	}
}
