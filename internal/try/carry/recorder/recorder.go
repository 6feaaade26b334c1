// Package recorder makes a program write its own profiles as it runs. It is linked only into a build that is never timed.
//
// A server ends by a signal, and a handler would change how. So each file is whole when it gets its name, and a new one comes every second.
package recorder

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"runtime/pprof"
	"time"
)

const (
	// BlockRate is in ns. Shorter waits are sampled, so that recording does not change them.
	BlockRate = 10_000
	// The gaps between profiles double, so that a short program leaves some too. A program
	// that profiles its own CPU mostly begins within the first, and then keeps that to itself.
	firstGap, longestGap = 50 * time.Millisecond, time.Second
)

// Start begins to write to a folder. The mutex and block profiles are since the start, and each CPU profile is since the last.
func Start(dir string, withCPU bool) {
	began := time.Now()
	record := func() {
		runtime.SetMutexProfileFraction(1)
		runtime.SetBlockProfileRate(BlockRate)
	}
	record()
	go func() {
		name := filepath.Join(dir, fmt.Sprint(os.Getpid(), "-", began.UnixNano()))
		for i, gap := 0, firstGap; ; i, gap = i+1, min(2*gap, longestGap) {
			var cpu bytes.Buffer
			hasCPU := withCPU && i > 0 && pprof.StartCPUProfile(&cpu) == nil
			time.Sleep(gap)
			record() // again, since a server sets the rates from its options
			for _, kind := range []string{"mutex", "block"} {
				var waits bytes.Buffer
				if pprof.Lookup(kind).WriteTo(&waits, 0) == nil {
					save(name+"-"+kind, waits.Bytes())
				}
			}
			if hasCPU {
				pprof.StopCPUProfile()
				save(fmt.Sprint(name, "-cpu-", i), cpu.Bytes())
			}
		}
	}()
}

// Suffix ends the name of each whole file.
const Suffix = ".pprof"

// save leaves a failure to whoever finds no profile.
func save(path string, data []byte) {
	if os.WriteFile(path, data, 0o600) == nil {
		_ = os.Rename(path, path+Suffix)
	}
}
