// Package gobuild turns a folder and the flags of go test into test binaries, in several layouts.
//
//  1. A [Builder] has the user's flags.
//  2. [Builder.Find] lists the packages of a tree that have benchmarks. For an exported tree it first cuts
//     each path that would lead a build back to the working tree (confine.go). Or a [Module] lists those
//     of the user's folder, which it can also build with some files replaced (variant.go).
//  3. [Builder.Link] makes the plain binaries of each [Pair] of packages, and [Builder.AddLayouts] more.
package gobuild

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"sync/atomic"
	"time"

	"github.com/spinwright/spinwright/internal/gate/child"
	"github.com/spinwright/spinwright/internal/gate/paths"
)

// A Builder keeps all that it makes in a temporary folder, which Close removes.
type Builder struct {
	Flags
	Seed int // of the first layout

	scratch  string
	serial   atomic.Int32  // of the last name that was made in it
	linkTime time.Duration // of one layout of one pair
}

// Open reads GOFLAGS, and the flags for a go test that would run in dir. A -bench among them wins over bench.
func Open(ctx context.Context, dir, bench string, args []string) (*Builder, error) {
	inherited, err := child.Output(child.Command(ctx, os.TempDir(), []string{"GOTOOLCHAIN=local"}, "go", "env", "GOFLAGS"))
	if err != nil {
		return nil, fmt.Errorf("the go command is needed: %w", err)
	}
	b := &Builder{Seed: 1 + rand.IntN(1<<30)}
	if b.Flags, err = readFlags(paths.Real(dir), inherited, args); err != nil {
		return nil, err
	}
	b.Bench = cmp.Or(b.Bench, bench)
	if _, err := regexp.Compile(b.Bench); err != nil {
		return nil, fmt.Errorf("--bench: %w", err)
	}
	scratch, err := os.MkdirTemp("", "probe-")
	b.scratch = paths.Real(scratch)
	return b, err
}

// Close removes all that was built.
func (b *Builder) Close() { os.RemoveAll(b.scratch) }

// Scratch returns a path, at which there is nothing yet, that Close removes. All have
// one length, since the length of a process's arguments shifts its memory.
func (b *Builder) Scratch() string {
	return filepath.Join(b.scratch, fmt.Sprintf("%06d", b.serial.Add(1)))
}

// noFlags stands for an empty GOFLAGS, which would bring back what "go env -w" has set.
const noFlags = "GOFLAGS=-buildvcs=false"

// goEnv is for every build. What an interrupted go command leaves behind goes with the scratch folder.
func (b *Builder) goEnv() []string { return []string{noFlags, "GOTMPDIR=" + b.scratch} }

// plainGo runs a go command that takes none of the user's flags.
func plainGo(ctx context.Context, dir string, args ...string) (string, error) {
	return child.Output(child.Command(ctx, dir, []string{noFlags}, "go", args...))
}

// Env returns some of the go command's settings.
func (b *Builder) Env(ctx context.Context, names ...string) (values map[string]string, err error) {
	out, err := plainGo(ctx, b.Dir, append([]string{"env", "-json"}, names...)...)
	if err == nil {
		err = json.Unmarshal([]byte(out), &values)
	}
	return values, err
}
