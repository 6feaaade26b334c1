package main

import "slices"

const (
	module   = "github.com/spinwright/spinwright/"
	explorer = "internal/test/explore"
	model    = explorer + "/model"
)

// A mode is a program, and what is changed in the library to build it.
type mode struct {
	program      string
	packages     []string          // whose imports are swapped
	fakes        map[string]string // for an import, the package that stands for it
	removed      []string          // files that call the kernel or the runtime, or time the hardware
	replacements string            // a folder of files that do their work, laid out as the module is
}

var library = []string{
	"atomics", "delay", "lwlock", "queue", "rcu", "tas", "u64sim",
	"internal/raw", "internal/textbook", "internal/wait/latch", "internal/wait/park", "internal/wait/seqcount", "internal/wait/spin", "internal/wait/stuck",
	"internal/wal/buffer",
}

var interleavings = mode{
	program:  explorer + "/scenarios",
	packages: slices.Concat(library, []string{"shm"}),
	fakes: map[string]string{
		"sync/atomic":                 explorer + "/fake/atomic",
		"sync":                        explorer + "/fake/sync",
		"runtime":                     explorer + "/fake/runtime",
		"math/rand/v2":                explorer + "/fake/rand",
		module + "internal/sys/clock": explorer + "/fake/clock",
		module + "internal/sys/futex": explorer + "/fake/futex",
		module + "internal/sys/route": explorer + "/fake/route",
	},
	removed: []string{
		"shm/file_unix.go", "shm/file_other.go", "shm/mapping_unix.go", "shm/open_unix.go", "shm/locks_unix.go", "shm/locks_linux.go", "shm/locks_posix.go",
		"internal/wait/park/bubble.go", "internal/wait/park/semaphore.go",
		"internal/wait/spin/backoff.go", "internal/wait/spin/now.go", "internal/wait/spin/survey.go",
	},
	replacements: explorer + "/testdata/replace",
}

// The model has a real clock of its own, so it runs the shipped routes and spinning too.
var cacheLines = mode{
	program:  model + "/counts",
	packages: slices.Concat(library, []string{"internal/sys/route", explorer + "/fake/atomic"}),
	fakes: map[string]string{
		module + explorer:             model, // in the fake atomics, which both modes use
		"sync/atomic":                 explorer + "/fake/atomic",
		"sync":                        model + "/fake/sync",
		"runtime":                     model + "/fake/runtime",
		"math/rand/v2":                model + "/fake/rand",
		module + "internal/sys/clock": model + "/fake/clock",
	},
	removed:      []string{"internal/wait/park/bubble.go", "internal/wait/park/semaphore.go"},
	replacements: model + "/testdata/replace",
}
