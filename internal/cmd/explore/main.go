// Explore runs the library's own code on simulated machines. It builds a program of
// internal/test/explore with an overlay, and passes its arguments on. This tries interleavings:
//
//	go run ./internal/cmd/explore [-run REGEXP] [-effort 10] [-seed 2] [-replay SCHEDULE]
//
// This counts the cache lines that move between many CPUs:
//
//	go run ./internal/cmd/explore lines [-run REGEXP] [-cpus 2,192]
//
// Run it from the module's folder. It changes no file there.
package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

func main() {
	err := run(os.Args[1:])
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		os.Exit(exit.ExitCode()) // it has said why
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "explore:", err)
		os.Exit(2)
	}
}

func run(args []string) error {
	if _, err := os.Stat(explorer); err != nil {
		return fmt.Errorf("run this from the module's folder: %w", err)
	}
	m := interleavings
	if len(args) > 0 && args[0] == "lines" {
		m, args = cacheLines, args[1:]
	}
	dir, err := os.MkdirTemp("", "explore-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	overlay, err := m.writeOverlay(dir)
	if err != nil {
		return err
	}
	program := filepath.Join(dir, "program.exe")
	if out, err := exec.Command("go", "build", "-tags=purego,explore", "-overlay", overlay, "-o", program, "./"+m.program).CombinedOutput(); err != nil {
		return fmt.Errorf("the library does not build against the explorer's fakes:\n%s", out)
	}
	cmd := exec.Command(program, args...)
	cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
	cmd.Env = append(os.Environ(), "SPINWRIGHT=") // or a schedule would not replay elsewhere
	return cmd.Run()
}

// writeOverlay puts the go command's overlay, and the files that it names, in dir.
func (m mode) writeOverlay(dir string) (path string, err error) {
	replace := map[string]string{}
	for _, pkg := range m.packages {
		files, _ := filepath.Glob(filepath.Join(pkg, "*.go")) // the pattern is valid
		for _, file := range files {
			source, err := m.swapImports(file)
			if err != nil {
				return "", err
			}
			replace[file] = filepath.Join(dir, strconv.Itoa(len(replace))+".go")
			if err := os.WriteFile(replace[file], source, 0o600); err != nil {
				return "", err
			}
		}
	}
	for _, file := range m.removed {
		replace[filepath.FromSlash(file)] = ""
	}
	root := filepath.FromSlash(m.replacements)
	err = filepath.WalkDir(root, func(file string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			replace[strings.TrimPrefix(file, root+string(filepath.Separator))] = file
		}
		return err
	})
	if err != nil {
		return "", err
	}
	text, err := json.Marshal(struct{ Replace map[string]string }{replace})
	if err != nil {
		return "", err
	}
	path = filepath.Join(dir, "overlay.json")
	return path, os.WriteFile(path, text, 0o600)
}

// swapImports returns a file with its imports changed, and every line where it was.
func (m mode) swapImports(file string) ([]byte, error) {
	source, err := os.ReadFile(file)
	if err != nil {
		return nil, err
	}
	files := token.NewFileSet()
	parsed, err := parser.ParseFile(files, file, source, parser.ImportsOnly)
	if err != nil {
		return nil, err
	}
	for _, spec := range slices.Backward(parsed.Imports) {
		imported, _ := strconv.Unquote(spec.Path.Value) // it has been parsed
		if fake, ok := m.fakes[imported]; ok {
			from, to := files.Position(spec.Path.Pos()).Offset, files.Position(spec.Path.End()).Offset
			spec := strconv.Quote(module + fake)
			if imported == module+explorer {
				spec = "explore " + spec // the only stand-in that has another name
			}
			source = slices.Replace(source, from, to, []byte(spec)...)
		}
	}
	return source, nil
}
