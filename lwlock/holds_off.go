//go:build !race && !lockdebug

package lwlock

type holdCount struct{}

func (*holdCount) enter() {}
func (*holdCount) leave() {}
