package main

import (
	"bufio"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"testing"
	"time"

	"github.com/spinwright/spinwright/internal/test/testkit"
	"github.com/spinwright/spinwright/wal"
)

func count(t *testing.T, s *Store, key string) int {
	value, _, err := s.Get(key)
	testkit.Must(t, err)
	n, _ := strconv.Atoi(value) // no value counts as 0
	return n
}

// The child counts up under three keys while it checkpoints, and prints each Put that has returned.
func TestCrashes(t *testing.T) {
	if dir := os.Getenv("KVSTORE_TEST_DIR"); dir != "" {
		s, err := Open(dir, wal.Options{SegmentSize: 256})
		testkit.Must(t, err)
		testkit.Parallel(t, 4, func(id int) {
			for key := strconv.Itoa(id); id < 3; {
				n := count(t, s, key) + 1
				testkit.Must(t, s.Put(key, strconv.Itoa(n)))
				fmt.Println(key, n)
			}
			for {
				testkit.Must(t, s.Checkpoint())
			}
		})
	}
	dir, rng, acknowledged := t.TempDir(), rand.New(rand.NewPCG(9, 9)), map[string]int{}
	for range max(3, testkit.Scale(20)) {
		cmd := testkit.Self(t, []string{"KVSTORE_TEST_DIR=" + dir}, "-test.run=^TestCrashes$")
		out, err := cmd.StdoutPipe()
		testkit.Must(t, errors.Join(err, cmd.Start()))
		for lines, left := bufio.NewScanner(out), 40; lines.Scan(); left-- {
			var key string
			var n int
			if _, err := fmt.Sscan(lines.Text(), &key, &n); err != nil {
				t.Fatal(lines.Text())
			}
			if acknowledged[key] = n; left == 0 {
				time.AfterFunc(time.Duration(rng.IntN(5000))*time.Microsecond, func() { _ = cmd.Process.Kill() })
			}
		}
		_ = cmd.Wait()
		s, err := Open(dir, wal.Options{})
		testkit.Must(t, err)
		for key, n := range acknowledged {
			if acknowledged[key] = count(t, s, key); acknowledged[key] != n && acknowledged[key] != n+1 {
				t.Fatalf("key %s is %d after %d was acknowledged", key, acknowledged[key], n)
			}
		}
		testkit.Must(t, s.Close())
	}
	testkit.Must(t, run([]string{dir, "checkpoint"}))
	if segments, _ := filepath.Glob(filepath.Join(dir, "*.wal")); len(segments) > 1 {
		t.Errorf("%d segments are left after a checkpoint", len(segments))
	}
}
