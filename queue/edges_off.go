//go:build !race

package queue

import "context"

// Without the race detector, edges.go costs nothing.
type (
	edges struct{}
	call  struct{}
)

func begin() *call { return nil }

func (*call) end()                                     {}
func (*call) done(ctx context.Context) <-chan struct{} { return ctx.Done() }

func (*edges) init(int)            {}
func (*edges) sent(*call, int)     {}
func (*edges) received(*call, int) {}
func (*edges) closedBy(*call)      {}
func (*edges) foundClosed(*call)   {}
