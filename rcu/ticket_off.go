//go:build !race && !lockdebug

package rcu

type ticket struct{}

func newTicket() ticket { return ticket{} }
func (ticket) check()   {}
func (ticket) use()     {}
