//go:build !unix

package child

import "os/exec"

// KillWhole has a cancelled command end at once.
func KillWhole(cmd *exec.Cmd) { cmd.Cancel = func() error { return cmd.Process.Kill() } }
