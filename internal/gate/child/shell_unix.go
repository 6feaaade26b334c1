//go:build unix

package child

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"sync"
	"syscall"
	"time"
)

// sweeper waits for the end of its input, which comes however this program ends. Then it stops the process group that it has
// been told of. Where there is a /proc, it also stops each process that has a mark in its environment, as one that has left the group does.
// They have two seconds to end in good order, and it waits as long again for them to be gone, so that their ports are free.
const sweeper = `
read -r group || exit
read -r _
for signal in TERM 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 KILL KILL KILL KILL KILL KILL KILL KILL KILL KILL; do
	marked=$(grep -lsF "$1" /proc/[0-9]*/environ | cut -d/ -f3)
	kill -s $signal -- "-$group" $marked
	if [ -d /proc/self ]; then [ -n "$marked" ]; else kill -s 0 -- "-$group"; fi || break
	sleep 0.1
done
kill -s KILL -- "-$group"
`

// Shell runs a command line of the user's, and leaves none of its processes behind. If ctx ends first, it returns the cause.
func Shell(ctx context.Context, dir string, env []string, line string, out io.Writer) (took time.Duration, err error) {
	mark := "SPINWRIGHT_PROBE_RUN=" + rand.Text()
	guard := exec.Command("sh", "-c", sweeper, "sh", mark)
	guard.SysProcAttr = &syscall.SysProcAttr{Setpgid: true} // out of reach of Ctrl-C
	orders, err := guard.StdinPipe()
	if err == nil {
		err = guard.Start()
	}
	if err != nil {
		return 0, err
	}
	sweep := sync.OnceFunc(func() {
		_ = orders.Close()
		_ = guard.Wait() // it fails when there was nothing to stop
	})
	defer sweep()

	cmd := Command(ctx, dir, append([]string{mark}, env...), "sh", "-c", line)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = orders.Close
	// A server that it leaves running has the same output. So that is copied apart, and the time is the shell's alone.
	from, to, err := os.Pipe()
	if err != nil {
		return 0, err
	}
	defer from.Close()
	cmd.Stdout, cmd.Stderr = to, to
	began := time.Now()
	err = cmd.Start()
	if _ = to.Close(); err != nil {
		return 0, err
	}
	_, told := fmt.Fprintln(orders, cmd.Process.Pid)
	var copying sync.WaitGroup
	copying.Go(func() { _, _ = io.Copy(out, from) }) // until the deadline below
	err = cmd.Wait()
	took = time.Since(began)
	sweep()
	const lastWords = 100 * time.Millisecond
	_ = from.SetReadDeadline(time.Now().Add(lastWords))
	copying.Wait()
	if ctx.Err() != nil {
		return took, context.Cause(ctx)
	}
	return took, errors.Join(err, told)
}
