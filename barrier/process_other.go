//go:build !linux && !windows

package barrier

func registerProcessFence() bool { return false }

func processFence() bool { return false }
