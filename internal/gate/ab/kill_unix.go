//go:build unix

package ab

import (
	"os/exec"
	"syscall"
)

// killWhole has a cancelled benchmark end at once, with all that it has started. Those would disturb the next.
func killWhole(cmd *exec.Cmd) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
}
