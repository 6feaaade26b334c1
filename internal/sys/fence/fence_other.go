//go:build !linux && !windows

package fence

func register() bool { return false }

func interruptAll() bool { return false }
