package park

import "github.com/spinwright/spinwright/internal/test/explore"

type Gate = *gate

type gate struct {
	taken bool
	edge  explore.Edge
}

func NewGate() Gate { return new(gate) }

func (g *gate) Enter(done, alsoDone <-chan struct{}) bool {
	cancelled := func() bool { return closed(done) || closed(alsoDone) }
	explore.Block(func() bool { return !g.taken || cancelled() }, 0)
	if g.taken || cancelled() && explore.Choose(2) == 1 {
		return false
	}
	g.taken = true
	g.edge.Acquire()
	return true
}

func (g *gate) Leave() {
	g.edge.Release()
	g.taken = false
}
