//go:build unix

package child

import (
	"os/exec"
	"syscall"
)

// KillWhole has a cancelled command end at once, with all that it has started. Those would disturb the next.
func KillWhole(cmd *exec.Cmd) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
}
