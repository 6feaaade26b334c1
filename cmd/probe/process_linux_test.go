package main

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/spinwright/spinwright/internal/test/testkit"
)

func TestNoWorkerOutlivesProbe(t *testing.T) {
	needHardware(t)
	for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGKILL} {
		mark := "PROBE_TEST_MAIN=" + strconv.Itoa(os.Getpid())
		alive := func() (n int) {
			paths, _ := filepath.Glob("/proc/[0-9]*/environ")
			for _, path := range paths {
				if env, _ := os.ReadFile(path); strings.Contains(string(env), mark+"\x00") {
					n++
				}
			}
			return n
		}
		cmd := testkit.Self(t, []string{mark, "TMPDIR=" + t.TempDir()}, "run", "spin", "--mode", "process", "--workers", "4", "--time", "1h")
		testkit.Must(t, cmd.Start())
		testkit.Eventually(t, "the workers", func() bool {
			maps, _ := os.ReadFile("/proc/" + strconv.Itoa(cmd.Process.Pid) + "/maps")
			return alive() == 5 && strings.Contains(string(maps), "region (deleted)")
		})
		testkit.Must(t, cmd.Process.Signal(signal))
		_ = cmd.Wait()
		testkit.Eventually(t, "the workers to end", func() bool { return alive() == 0 })
	}
}
