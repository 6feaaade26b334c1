// Faults plants faults in a copy of the source, one at a time, and checks that the
// tests catch each. Some show only while two CPUs run at once, so the machine must be otherwise idle.
// All take about twenty minutes, so CI plants a share, which the commit chooses:
//
//	go run ./internal/cmd/faults [-shares N -commit HASH] [REGEXP]
package main

import (
	"errors"
	"flag"
	"fmt"
	"hash/crc32"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// A fault replaces the first occurrence of some text in a file.
type fault struct {
	name, file, old, new string
	test                 string // the arguments of go test, or "explore" and a pattern of scenarios, or "lines" and one of rows
}

func main() {
	shares := flag.Int("shares", 1, "plant one in so many")
	commit := flag.String("commit", "", "any text, which chooses the share")
	flag.Parse()
	only, err := regexp.Compile(strings.Join(flag.Args(), "|"))
	if err == nil {
		err = run(slices.DeleteFunc(share(*commit, max(1, *shares)), func(f fault) bool { return !only.MatchString(f.name) }))
	}
	if err != nil {
		log.Fatal(err)
	}
}

// share takes every nth fault, so that it has some for each part of the module.
func share(commit string, n int) (chosen []fault) {
	for i := int(crc32.ChecksumIEEE([]byte(commit)) % uint32(n)); i < len(faults); i += n {
		chosen = append(chosen, faults[i])
	}
	return chosen
}

func run(chosen []fault) error {
	dir, err := os.MkdirTemp("", "faults-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	if err := os.CopyFS(dir, os.DirFS(".")); err != nil {
		return err
	}
	var planted, survived int
	sound := map[string]bool{}
	for _, f := range chosen {
		if !sound[f.test] { // or a failure would prove nothing
			if out, err := goTest(dir, f.test); err != nil {
				return fmt.Errorf("go test %s fails without a fault:\n%s", f.test, out)
			}
			sound[f.test] = true
		}
		by, err := f.plant(dir)
		if err != nil {
			return fmt.Errorf("%s: %w", f.name, err)
		}
		if planted++; by == "" {
			survived, by = survived+1, "SURVIVED"
		}
		fmt.Printf("%-52s %s\n", f.name, by)
	}
	if fmt.Printf("%d planted, %d survived\n", planted, survived); survived > 0 || planted == 0 {
		return errors.New("the tests are not strong enough, or no fault matched")
	}
	return nil
}

func goTest(dir, args string) ([]byte, error) {
	command := "test -vet=off -count=1 -failfast -timeout=40s " + args
	if scenarios, ok := strings.CutPrefix(args, "explore "); ok {
		command = "run ./internal/cmd/explore -run " + scenarios
	}
	if rows, ok := strings.CutPrefix(args, "lines "); ok {
		command = "run ./internal/cmd/explore lines -cpus 192 -run " + rows
	}
	cmd := exec.Command("go", strings.Fields(command)...)
	cmd.Dir, cmd.Env = dir, append(os.Environ(), "NEED_TOOLS=1", "SLOW_TESTS=1")
	return cmd.CombinedOutput()
}

var failure = regexp.MustCompile(`--- FAIL: \S+|test timed out|panic: .{1,50}|fatal error: .{1,50}`)

// source returns the file that f is for, or says why f does not apply to it.
func (f fault) source(dir string) ([]byte, error) {
	source, err := os.ReadFile(filepath.Join(dir, f.file))
	if err == nil && !strings.Contains(string(source), f.old) {
		err = fmt.Errorf("%s no longer has %q", f.file, f.old)
	}
	return source, err
}

// plant returns what caught the fault, or "".
func (f fault) plant(dir string) (by string, err error) {
	path := filepath.Join(dir, f.file)
	source, err := f.source(dir)
	if err != nil {
		return "", err
	}
	if err := os.WriteFile(path, []byte(strings.Replace(string(source), f.old, f.new, 1)), 0o644); err != nil {
		return "", err
	}
	const tries = 3 // a test that needs two CPUs at once may miss a fault on a busy host
	for try := 0; try < tries && by == ""; try++ {
		out, testErr := goTest(dir, f.test)
		if by = string(failure.Find(out)); testErr != nil && by == "" {
			return "", fmt.Errorf("it does not build:\n%s", out)
		}
	}
	return by, os.WriteFile(path, source, 0o644)
}
