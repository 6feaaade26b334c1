package procs

import (
	"os/exec"
	"syscall"
)

// dieWithParent covers a worker that is stopped, and so cannot see its pipe close.
func dieWithParent(cmd *exec.Cmd) { cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL} }
