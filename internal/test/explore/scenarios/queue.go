//go:build explore

package main

import (
	"context"
	"errors"
	"slices"

	"github.com/spinwright/spinwright/internal/test/explore"
	"github.com/spinwright/spinwright/queue"
)

func queueScenarios() []scenario {
	return []scenario{
		{"queue/stream", 40, queueStream},
		{"queue/sleepers", 60, queueSleepers},
		{"queue/close", 60, queueClose},
		{"queue/cancel-receive", 60, queueCancelReceive},
		{"queue/cancel-send", 60, queueCancelSend},
		{"queue/crossing", 80, queueCrossing},
		{"queue/overtaking", 20, queueOvertaking},
	}
}

// A checked queue follows its items. Each is a number, with data that its sender wrote.
type checked struct {
	q              *queue.Bounded[int]
	data           [8]explore.Data
	made           int
	sent, received []int
}

func newChecked(capacities ...int) *checked {
	explore.Set().CPUs = explore.OneOf(1, 2)
	return &checked{q: queue.NewBounded[int](explore.OneOf(capacities...))}
}

func (p *checked) item() int {
	p.made++
	n := p.made
	p.data[n].Set(n)
	return n
}

func (p *checked) noteSent(n int, err error) error {
	if err == nil {
		p.sent = append(p.sent, n)
	}
	return err
}

func (p *checked) noteReceived(n int, err error) error {
	if err == nil {
		p.received = append(p.received, n)
		explore.Assert(n != 0 && p.data[n].Get() == n, "a receive comes after its send")
	}
	return err
}

func (p *checked) sendContext(ctx context.Context) error {
	n := p.item()
	return p.noteSent(n, p.q.Send(ctx, n))
}

func (p *checked) trySend() error {
	n := p.item()
	return p.noteSent(n, p.q.TrySend(n))
}

func (p *checked) sendTwo() error {
	items := []int{p.item(), p.item()}
	n, err := p.q.SendBatch(context.Background(), items)
	p.sent = append(p.sent, items[:n]...)
	return err
}

func (p *checked) receiveSome() error {
	var buf [2]int
	n, err := p.q.ReceiveBatch(context.Background(), buf[:])
	for _, item := range buf[:n] {
		must(p.noteReceived(item, nil))
	}
	return err
}

func (p *checked) receiveContext(ctx context.Context) error { return p.noteReceived(p.q.Receive(ctx)) }
func (p *checked) tryReceive() error                        { return p.noteReceived(p.q.TryReceive()) }
func (p *checked) send()                                    { must(p.sendContext(context.Background())) }
func (p *checked) receive()                                 { must(p.receiveContext(context.Background())) }

// checkDelivered also shows that no slot is lost.
func (p *checked) checkDelivered() {
	explore.Join()
	for p.tryReceive() == nil {
	}
	slices.Sort(p.sent)
	slices.Sort(p.received)
	explore.Assert(slices.Equal(p.sent, p.received), "what was sent is received once, and nothing else")
	for range p.q.Cap() {
		explore.Assert(!errors.Is(p.q.TrySend(0), queue.ErrFull), "all the room is free at the end")
	}
}

func queueStream() {
	p := newChecked(1, 2)
	receive := explore.OneOf(p.receive, func() { must(p.receiveSome()) })
	explore.Go(func() {
		p.send()
		must(p.sendTwo())
	})
	for len(p.received) < 3 {
		receive()
	}
	explore.Assert(slices.IsSorted(p.received), "items arrive in order")
	p.checkDelivered()
}

// queueSleepers has one batch serve several sleepers.
func queueSleepers() {
	p := newChecked(2, 1)
	if explore.OneOf(false, true) {
		explore.Go(p.receive)
		explore.Go(p.receive)
		maybeSettle()
		must(p.sendTwo())
	} else {
		for range p.q.Cap() {
			p.send()
		}
		explore.Go(p.send)
		explore.Go(p.send)
		maybeSettle()
		for len(p.received) < 2 {
			must(p.receiveSome())
		}
	}
	p.checkDelivered()
}

func queueClose() {
	p := newChecked(1, 3)
	explore.Go(func() { _ = p.sendTwo() }) // what it sent is on the books
	for range explore.OneOf(0, 1, 2) {
		explore.Go(func() {
			for p.receiveContext(context.Background()) == nil {
			}
			explore.Assert(p.q.Len() == 0, "a receive fails only once the queue is drained")
		})
	}
	maybeSettle()
	p.q.Close()
	explore.Assert(errors.Is(p.trySend(), queue.ErrClosed), "a send after Close fails")
	p.checkDelivered()
}

// queueCancelReceive cancels the first of two sleepers as an item is handed to it.
func queueCancelReceive() {
	p := newChecked(1)
	ctx, cancel := cancellable()
	explore.Go(func() {
		if p.receiveContext(ctx) == nil {
			p.send() // in place of the one that it took
		}
	})
	explore.Settle()
	explore.Go(p.receive)
	maybeSettle()
	explore.Go(cancel)
	p.send()
	if explore.OneOf(false, true) && p.tryReceive() == nil {
		p.send()
	}
	p.checkDelivered()
}

func queueCancelSend() {
	p := newChecked(1)
	p.send()
	ctx, cancel := cancellable()
	explore.Go(func() {
		if p.sendContext(ctx) == nil {
			p.receive()
		}
	})
	explore.Settle()
	explore.Go(p.send)
	maybeSettle()
	explore.Go(cancel)
	p.receive()
	if explore.OneOf(false, true) && p.trySend() == nil {
		p.receive()
	}
	p.checkDelivered()
}

// queueOvertaking has a running call try to get ahead of a sleeper, at either end.
func queueOvertaking() {
	p := newChecked(1, 2)
	if explore.OneOf(false, true) {
		explore.Go(p.receive)
		explore.Settle()
		explore.Go(p.send)
		explore.Assert(p.tryReceive() != nil, "the sleeper gets the item")
	} else {
		for range p.q.Cap() {
			p.send()
		}
		explore.Go(p.send)
		explore.Settle()
		explore.Go(p.receive)
		explore.Assert(p.trySend() != nil, "the sleeper gets the slot")
	}
	p.checkDelivered()
}

// queueCrossing has both ends wait, and so want both locks, while two calls compete for each.
func queueCrossing() {
	p := newChecked(1)
	explore.Go(p.send)
	explore.Go(p.send)
	explore.Go(p.receive)
	p.receive()
	p.checkDelivered()
}
