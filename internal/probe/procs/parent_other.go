//go:build !linux

package procs

import "os/exec"

// A worker ends when its pipe closes.
func dieWithParent(*exec.Cmd) {}
