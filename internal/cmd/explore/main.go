// Explore runs the library's own code under many interleavings. It builds
// internal/test/explore/scenarios with an overlay, and passes its arguments on:
//
//	go run ./internal/cmd/explore [-run REGEXP] [-effort 10] [-seed 2] [-replay SCHEDULE]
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

const (
	module   = "github.com/spinwright/spinwright/"
	explorer = "internal/test/explore"
)

// explored lists the packages whose imports are swapped.
var explored = []string{
	"atomics", "delay", "lwlock", "shm", "tas", "u64sim",
	"internal/raw", "internal/textbook", "internal/wait/park", "internal/wait/seqcount", "internal/wait/spin", "internal/wait/stuck",
	"internal/wal/buffer",
}

// fakes gives, for an import, the package under the explorer's fake folder that stands for it.
var fakes = map[string]string{
	"sync/atomic": "atomic", "sync": "sync", "runtime": "runtime", "math/rand/v2": "rand",
	module + "internal/sys/clock": "clock", module + "internal/sys/fence": "fence",
	module + "internal/sys/futex": "futex", module + "internal/sys/route": "route",
}

// removed lists the files that call the kernel or the runtime, or time the hardware. Replaced files do their work.
var removed = []string{
	"shm/file_unix.go", "shm/file_other.go", "shm/open_unix.go", "shm/locks_unix.go", "shm/locks_linux.go", "shm/locks_posix.go",
	"internal/wait/park/bubble.go", "internal/wait/spin/survey.go",
}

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
	dir, err := os.MkdirTemp("", "explore-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	overlay, err := writeOverlay(dir)
	if err != nil {
		return err
	}
	program := filepath.Join(dir, "scenarios.exe")
	if out, err := exec.Command("go", "build", "-tags=purego,explore", "-overlay", overlay, "-o", program, "./"+explorer+"/scenarios").CombinedOutput(); err != nil {
		return fmt.Errorf("the library does not build against the explorer's fakes:\n%s", out)
	}
	cmd := exec.Command(program, args...)
	cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
	cmd.Env = append(os.Environ(), "SPINWRIGHT=") // or a schedule would not replay elsewhere
	return cmd.Run()
}

// writeOverlay puts the go command's overlay, and the files that it names, in dir.
func writeOverlay(dir string) (path string, err error) {
	replace := map[string]string{}
	for _, pkg := range explored {
		files, _ := filepath.Glob(filepath.Join(pkg, "*.go")) // the pattern is valid
		for _, file := range files {
			source, err := swapImports(file)
			if err != nil {
				return "", err
			}
			replace[file] = filepath.Join(dir, strconv.Itoa(len(replace))+".go")
			if err := os.WriteFile(replace[file], source, 0o600); err != nil {
				return "", err
			}
		}
	}
	for _, file := range removed {
		replace[filepath.FromSlash(file)] = ""
	}
	root := filepath.Join(explorer, "testdata", "replace")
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
func swapImports(file string) ([]byte, error) {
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
		if fake, ok := fakes[imported]; ok {
			from, to := files.Position(spec.Path.Pos()).Offset, files.Position(spec.Path.End()).Offset
			source = slices.Replace(source, from, to, []byte(strconv.Quote(module+explorer+"/fake/"+fake))...)
		}
	}
	return source, nil
}
