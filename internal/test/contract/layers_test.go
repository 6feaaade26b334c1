package contract

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/spinwright/spinwright/internal/test/testkit"
)

// A tree is the packages in the manual's tables, from the top down.
type tree []string

func readTree(t *testing.T) (names tree) {
	page, err := os.ReadFile(filepath.Join(testkit.Root(), "docs", "architecture.md"))
	testkit.Must(t, err)
	tables, _, _ := strings.Cut(string(page), "## Rules")
	for _, firstColumn := range regexp.MustCompile("(?m)^\\| `[^|]*").FindAllString(tables, -1) {
		names = append(names, strings.FieldsFunc(firstColumn, func(r rune) bool { return strings.ContainsRune("|`, ", r) })...)
	}
	return names
}

// depth returns a package's place in the tree, or -1.
func (names tree) depth(pkg string) int {
	return slices.IndexFunc(names, func(name string) bool {
		prefix, several := strings.CutSuffix(name, "...")
		return pkg == name || several && strings.HasPrefix(pkg, prefix)
	})
}

// dependencies returns all that each of the module's packages links on a platform.
func dependencies(t *testing.T, env []string) map[string][]string {
	out, err := testkit.Go(t, env, "list", "-f", `{{.ImportPath}} {{join .Deps " "}}`, "./...")
	testkit.Must(t, err)
	deps := map[string][]string{}
	for line := range strings.Lines(out) {
		if root := strings.TrimSuffix(module, "/"); strings.HasPrefix(line, root) {
			fields := strings.Fields(strings.NewReplacer(module, "./", root, "./.").Replace(line))
			deps[strings.TrimPrefix(fields[0], "./")] = fields[1:]
		}
	}
	return deps
}

// objection says why a package may not link another, or returns "". Our own packages begin with "./".
func (names tree) objection(pkg, dep string) string {
	first, _, _ := strings.Cut(dep, "/")
	own, ours := strings.CutPrefix(dep, "./")
	foreign := !ours && strings.Contains(first, ".") && !strings.HasPrefix(dep, "golang.org/x/sys/")
	switch {
	case ours && names.depth(own) < names.depth(pkg):
		return "it stands higher in docs/architecture.md"
	case own == "internal/probe/workload" && (strings.HasPrefix(pkg, "internal/render") || pkg == "internal/probe/verdict"):
		return "a report needs no workload"
	case own == "internal/gate/ab" && pkg != "cmd/probe":
		return "others call its stages"
	case (first == "gonum.org" || first == "image") && pkg != "internal/render/html" && pkg != "cmd/probe":
		return "only pages need plots"
	case foreign && names.depth(pkg) >= names.depth("wal") && pkg != "internal/sys/textin" && pkg != "internal/holdprofile":
		return "the library links only x/sys"
	case foreign && pkg == "tuning" && !strings.Contains(dep, "/cpuid/") && !strings.Contains(dep, "/x/text/"):
		return "a profile needs only the CPU's name and a text decoder"
	}
	return ""
}

func TestLayers(t *testing.T) {
	t.Parallel()
	names := readTree(t)
	unused := slices.Clone(names)
	for _, env := range [][]string{forArch("amd64"), append(forArch("arm64"), "GOFLAGS=-tags=u64sim"), append(forArch("amd64"), "GOOS=windows")} {
		for pkg, deps := range dependencies(t, env) {
			if names.depth(pkg) < 0 {
				t.Fatalf("%s is not in docs/architecture.md", pkg)
			}
			unused = slices.DeleteFunc(unused, func(name string) bool { return name == names[names.depth(pkg)] })
			if !slices.Contains(public, pkg) && !regexp.MustCompile(`^(internal|examples|cmd)/|^\.$`).MatchString(pkg) {
				t.Errorf("%s is public, and not in the API listing", pkg)
			}
			for _, dep := range deps {
				if why := names.objection(pkg, dep); why != "" {
					t.Errorf("%s depends on %s, but %s", pkg, dep, why)
				}
			}
		}
	}
	if len(unused) > 0 {
		t.Errorf("docs/architecture.md has packages that do not exist: %v", unused)
	}
}

// Only package clock knows the edge of a synctest bubble, and only it is replaced by the explorer.
func TestTheLocksTakeTimeFromClock(t *testing.T) {
	t.Parallel()
	names, direct := readTree(t), regexp.MustCompile(`(?m)^[^/\n]*\btime\.(Now|Since|Until|Sleep|After|AfterFunc|NewTimer|NewTicker|Tick)\(`)
	for pkg := range dependencies(t, forArch("amd64")) {
		if names.depth(pkg) < names.depth("wal") || pkg == "internal/sys/clock" {
			continue
		}
		files, err := filepath.Glob(filepath.Join(testkit.Root(), pkg, "*.go"))
		testkit.Must(t, err)
		for _, file := range slices.DeleteFunc(files, func(name string) bool { return strings.HasSuffix(name, "_test.go") }) {
			source, err := os.ReadFile(file)
			testkit.Must(t, err)
			if call := direct.Find(source); call != nil {
				t.Errorf("%s: %s", file, call)
			}
		}
	}
}
