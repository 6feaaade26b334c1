package main

import (
	"cmp"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/spinwright/spinwright/internal/probe/workload"
	"github.com/spinwright/spinwright/internal/test/testkit"
)

// The manual's probe commands are valid, its Go is taken from code that is
// compiled and run, and its links lead somewhere.
func TestManual(t *testing.T) {
	var source strings.Builder
	var pages []string
	testkit.Must(t, filepath.WalkDir(testkit.Root(), func(path string, _ fs.DirEntry, err error) error {
		if strings.HasSuffix(path, ".go") {
			source.WriteString(strings.Join(strings.Fields(read(t, path)), " "))
		} else if strings.HasSuffix(path, ".md") && !strings.Contains(path, "testdata") {
			pages = append(pages, path)
		}
		return err
	}))
	commands := 0
	for _, page := range pages {
		text := read(t, page)
		for _, m := range regexp.MustCompile("(?s)```go\n(.*?)```").FindAllStringSubmatch(text, -1) {
			if !strings.Contains(source.String(), strings.Join(strings.Fields(m[1]), " ")) {
				t.Errorf("%s has Go that is in no source file:\n%s", page, m[1])
			}
		}
		for _, m := range regexp.MustCompile(`\]\(([^):#]*)(?:#([^)]*))?\)`).FindAllStringSubmatch(text, -1) {
			target := filepath.Join(filepath.Dir(page), cmp.Or(m[1], filepath.Base(page)))
			if _, err := os.Stat(target); err != nil {
				t.Errorf("%s: %v", page, err)
			} else if m[2] != "" && !slices.Contains(anchors(read(t, target)), m[2]) {
				t.Errorf("%s: %s has no heading %s", page, target, m[2])
			}
		}
		for _, block := range regexp.MustCompile("(?s)```sh\n(.*?)```").FindAllStringSubmatch(text, -1) {
			for _, m := range regexp.MustCompile(`(?m)(?:^|\| |\./|go run \./cmd/)probe( [^#>|\n]*|$)`).FindAllStringSubmatch(block[1], -1) {
				commands++
				cmd, args, err := new(app).command().Find(strings.Fields(strings.ReplaceAll(m[1], "'", "")))
				if err == nil {
					err = cmd.ParseFlags(args)
				}
				if args = cmd.Flags().Args(); err == nil {
					err = cmd.ValidateArgs(args)
				}
				if err != nil || cmd.Name() == "run" && len(args) > 0 && !slices.Contains(workload.Names(), args[0]) {
					t.Errorf("%s: probe%s: %v", page, m[1], err)
				}
			}
		}
	}
	if commands < 10 {
		t.Errorf("only %d commands were found", commands)
	}
}

// anchors returns those that GitHub gives a page's headings.
func anchors(page string) (all []string) {
	for _, m := range regexp.MustCompile(`(?m)^#+ (.*)`).FindAllStringSubmatch(page, -1) {
		all = append(all, strings.ReplaceAll(regexp.MustCompile(`[^\w -]`).ReplaceAllString(strings.ToLower(m[1]), ""), " ", "-"))
	}
	return all
}
