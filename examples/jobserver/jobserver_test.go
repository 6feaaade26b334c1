//go:build unix

package main

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/spinwright/spinwright/internal/test/testkit"
	"github.com/spinwright/spinwright/shm"
)

// TestMain is the server, or one client after another, if it was started for that. Each client that is answered prints a line.
func TestMain(m *testing.M) {
	role, path, ok := strings.Cut(os.Getenv("JOBSERVER_TEST_ROLE"), ":")
	if !ok {
		os.Exit(m.Run())
	}
	go func() { _, _ = io.Copy(io.Discard, os.Stdin); os.Exit(0) }() // the test has gone
	if role == "server" {
		panic(Serve(context.Background(), path))
	}
	for {
		text := fmt.Appendf(bytes.Repeat([]byte("a"), rand.IntN(longestText-20)), "%d", rand.Int())
		if answer, err := Ask(context.Background(), path, text); err != nil || !bytes.Equal(answer, bytes.ToUpper(text)) {
			panic(fmt.Sprint("a wrong answer, or ", err))
		}
		fmt.Println()
	}
}

type process struct {
	*exec.Cmd
	stderr bytes.Buffer
	reader sync.WaitGroup
}

func start(t *testing.T, role, path string, answered *atomic.Int64) *process {
	p := &process{Cmd: testkit.Self(t, []string{"JOBSERVER_TEST_ROLE=" + role + ":" + path})}
	p.Stderr = &p.stderr
	_, err := p.StdinPipe()
	testkit.Must(t, err)
	out, err := p.StdoutPipe()
	testkit.Must(t, err)
	testkit.Must(t, p.Start())
	p.reader.Go(func() {
		for lines := bufio.NewScanner(out); lines.Scan(); {
			answered.Add(1)
		}
	})
	return p
}

func (p *process) kill(t *testing.T) {
	_ = p.Process.Kill()
	p.reader.Wait()
	if _ = p.Wait(); p.stderr.Len() > 0 {
		t.Error(p.stderr.String())
	}
}

func TestTenThousandClientsAndKills(t *testing.T) {
	path, rng := filepath.Join(t.TempDir(), "region"), rand.New(rand.NewPCG(3, 3))
	r, err := shm.Open(path, regionSize)
	testkit.Must(t, err)
	defer r.Close()
	var answered atomic.Int64
	roles := []string{"server", "client", "client", "client"}
	var running []*process
	for _, role := range roles {
		running = append(running, start(t, role, path, &answered))
	}
	for goal := int64(0); goal < int64(testkit.Scale(10_000)) && !t.Failed(); {
		goal = answered.Load() + 1 + rng.Int64N(200)
		testkit.Eventually(t, "more clients are answered", func() bool { return answered.Load() >= goal })
		time.Sleep(time.Duration(rng.IntN(500)) * time.Microsecond)
		victim := rng.IntN(len(roles))
		running[victim].kill(t)
		running[victim] = start(t, roles[victim], path, &answered)
	}
	for _, p := range running {
		p.kill(t)
	}

	testkit.Must(t, r.Remove(jobsName))
	for seat := range byte(seats) {
		testkit.Must(t, tidy(r, seatName(seat)))
	}
	if _, err := r.Bytes("all", regionSize-128); err != nil {
		t.Errorf("some space was lost: %v", err)
	}
}
