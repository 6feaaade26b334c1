//go:build !unix

package ab

import "os/exec"

// killWhole has a cancelled benchmark end at once.
func killWhole(cmd *exec.Cmd) { cmd.Cancel = func() error { return cmd.Process.Kill() } }
