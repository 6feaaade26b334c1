//go:build explore

package main

import (
	"bytes"
	"context"
	"errors"
	"io"
	"io/fs"
	"time"

	"github.com/spinwright/spinwright/internal/test/explore"
	"github.com/spinwright/spinwright/shm"
)

func shmScenarios() []scenario {
	return []scenario{
		{"shm/mutex", 30, func() { shmLocks(mutexOf, false, (*client).write) }},
		{"shm/mutex-death", 50, func() { shmLocks(mutexOf, true, (*client).write, (*client).tryWrite) }},
		{"shm/rwmutex", 40, func() { shmLocks(rwMutexOf, false, (*client).write, (*client).read) }},
		{"shm/rwmutex-death", 60, func() { shmLocks(rwMutexOf, true, (*client).write, (*client).read, (*client).tryWrite) }},
		{"shm/reaper-death", 10, shmReaperDeath},
		{"shm/cancel", 30, shmCancel},
		{"shm/close", 20, shmClose},
		{"shm/queue", 20, shmQueue},
		{"shm/queue-death", 30, shmQueueDeath},
		{"shm/queue-cancel", 20, shmQueueCancel},
		{"shm/queue-close", 20, shmQueueClose},
		{"shm/send-close", 20, shmSendClose},
		{"shm/turn", 40, func() { shmTurns(false) }},
		{"shm/turn-death", 30, func() { shmTurns(true) }},
		{"shm/new-sender", 30, shmNewSender},
		{"shm/new-receiver", 30, shmNewReceiver},
		{"shm/remove", 20, shmRemove},
	}
}

// A member is a process that is attached to the run's region.
type member struct {
	*explore.Process
	region *shm.Region
}

func attach() member {
	m := member{Process: new(explore.Process)}
	m.Run(func() { m.region = get(shm.Open("region", 4608)) })
	return m
}

type exclusiveLock interface {
	Lock() (dirty bool, err error)
	LockContext(context.Context) (dirty bool, err error)
	TryLock() (ok, dirty bool, err error)
	MarkClean()
	Unlock() error
}

func mutexOf(r *shm.Region) exclusiveLock   { return get(r.Mutex("lock")) }
func rwMutexOf(r *shm.Region) exclusiveLock { return get(r.RWMutex("lock")) }

// sharedData is guarded data that a process may die in.
type sharedData struct {
	data    explore.Data
	writer  *client
	readers []*client
	torn    bool // a writer has begun and not finished
	lost    bool // some process has died, or closed its region
}

// A client is one process's use of the lock.
type client struct {
	member
	lock    exclusiveLock
	shared  *sharedData
	reading bool
	gone    bool
}

func newClients(n int, open func(*shm.Region) exclusiveLock) (clients []*client) {
	explore.Set().CPUs = explore.OneOf(1, 2)
	shared := new(sharedData)
	for range n {
		c := &client{member: attach(), shared: shared}
		c.Run(func() { c.lock = open(c.region) })
		clients = append(clients, c)
	}
	shared.readers = clients
	return clients
}

func (c *client) inside() bool { return c != nil && !c.Dead() && !c.gone }

// entered checks what every holder may rely on.
func (c *client) entered(dirty bool) {
	s := c.shared
	explore.Assert(!s.writer.inside(), "a holder meets no live writer")
	explore.Assert(dirty || !s.torn, "data that a dead writer left half done is dirty")
	explore.Assert(!dirty || s.lost, "nothing is dirty while all live")
}

func (c *client) writeHeld(dirty bool) {
	s := c.shared
	c.entered(dirty)
	for _, other := range s.readers {
		explore.Assert(!other.reading || !other.inside(), "a writer meets no live reader")
	}
	s.writer, s.torn = c, true
	s.data.Set(1)
	s.writer, s.torn = nil, false
	if dirty {
		c.lock.MarkClean()
	}
	must(c.lock.Unlock())
}

func (c *client) readHeld(dirty bool) {
	c.entered(dirty)
	c.reading = true
	c.shared.data.Get()
	c.reading = false
	must(c.lock.(*shm.RWMutex).RUnlock())
}

func (c *client) write() { c.writeHeld(get(c.lock.Lock())) }
func (c *client) read()  { c.readHeld(get(c.lock.(*shm.RWMutex).RLock())) }

func (c *client) tryWrite() {
	ok, dirty, err := c.lock.TryLock()
	must(err)
	if ok {
		c.writeHeld(dirty)
	}
}

func (c *client) die() {
	c.shared.lost = true
	c.Kill()
}

// checkFree shows that the last of the clients, which is alive, can have the lock at once.
func checkFree(clients []*client) {
	explore.Join()
	c := clients[len(clients)-1]
	c.Run(func() {
		ok, dirty, err := c.lock.TryLock()
		explore.Assert(ok && err == nil, "the lock is free at the end")
		c.writeHeld(dirty)
	})
}

// shmLocks has three processes each do one of the operations. With deaths, the first
// dies at any step, and perhaps the second too, which may be reaping the first.
func shmLocks(open func(*shm.Region) exclusiveLock, deaths bool, operations ...func(*client)) {
	explore.Set().NoRescue = !deaths
	clients := newClients(3, open)
	for _, c := range clients {
		operation := explore.OneOf(operations...)
		c.Go(func() { operation(c) })
	}
	if deaths {
		victims := clients[:explore.OneOf(1, 2)]
		explore.Go(func() {
			for _, victim := range victims {
				victim.die()
				explore.Yield()
			}
		})
	}
	checkFree(clients)
}

// shmReaperDeath kills a writer in the middle of the data, and then the process that is reaping it, at any step.
func shmReaperDeath() {
	clients := newClients(3, explore.OneOf(mutexOf, rwMutexOf))
	writer, reaper := clients[0], clients[1]
	writer.Run(func() { get(writer.lock.Lock()) })
	writer.shared.torn = true
	writer.die()
	reaper.Go(reaper.tryWrite)
	explore.Go(reaper.die)
	checkFree(clients)
}

// shmCancel cancels a waiter, with another in its own process or in a third.
func shmCancel() {
	clients := newClients(3, explore.OneOf(mutexOf, rwMutexOf))
	holder, quitter, other := clients[0], clients[1], explore.OneOf(clients[1], clients[2])
	get(holder.lock.Lock())
	ctx, cancel := cancellable()
	quitter.Go(func() {
		if dirty, err := quitter.lock.LockContext(ctx); !errors.Is(err, context.Canceled) {
			quitter.writeHeld(get(dirty, err))
		}
	})
	other.Go(other.write)
	maybeSettle()
	explore.Go(cancel)
	must(holder.lock.Unlock())
	checkFree(clients)
}

// shmClose closes a region while one of its threads takes the lock.
func shmClose() {
	clients := newClients(2, explore.OneOf(mutexOf, rwMutexOf))
	closer, other := clients[0], clients[1]
	var closing bool
	closer.Go(func() {
		dirty, err := closer.lock.Lock()
		if errors.Is(err, shm.ErrClosed) {
			return
		}
		must(err)
		if !closing { // after that the hold may be gone
			closer.entered(dirty)
			closer.shared.writer = closer
		}
	})
	other.Go(other.write)
	closer.Go(func() {
		explore.Step()
		closing, closer.gone, closer.shared.lost = true, true, true
		must(closer.region.Close())
	})
	checkFree(clients)
}

// A pipe is a queue between two processes. Its ring is the smallest, so that a long
// message takes several frames, and the sender must wait.
type pipe struct {
	from, to member
	sender   *shm.Sender
	receiver *shm.Receiver
	messages [][]byte
}

func newPipe() *pipe {
	const size = 64
	explore.Set().CPUs = explore.OneOf(1, 2)
	p := &pipe{from: attach(), to: attach()}
	p.from.Run(func() { p.sender = get(p.from.region.Sender("queue", size)) })
	p.to.Run(func() { p.receiver = get(p.to.region.Receiver("queue", size)) })
	p.messages = [][]byte{bytes.Repeat([]byte("a"), explore.OneOf(5, size)), []byte("second")}
	return p
}

// send returns the number of messages that went, and why no more did.
func (p *pipe) send() (int, error) {
	for i, message := range p.messages {
		if err := p.sender.Send(context.Background(), message); err != nil {
			return i, err
		}
	}
	return len(p.messages), p.sender.Close()
}

// receive checks the messages from the nth on. It returns how many have come in all, and why no more did.
func (p *pipe) receive(ctx context.Context, n int) (int, error) {
	for ; ; n++ {
		message, err := p.receiver.Receive(ctx, nil)
		if err != nil {
			return n, err
		}
		explore.Assert(n < len(p.messages) && bytes.Equal(message, p.messages[n]), "messages arrive whole, once and in order")
	}
}

func (p *pipe) receiveAll(from int) {
	n, err := p.receive(context.Background(), from)
	explore.Assert(n == len(p.messages) && errors.Is(err, io.EOF), "the end comes after every message")
}

func shmQueue() {
	explore.Set().NoRescue = true
	p := newPipe()
	p.from.Go(func() { get(p.send()) })
	p.to.Go(func() { p.receiveAll(0) })
}

func shmQueueDeath() {
	p := newPipe()
	victim := explore.OneOf(p.from, p.to)
	var sent int
	p.from.Go(func() {
		for _, message := range p.messages {
			if err := p.sender.Send(context.Background(), message); err != nil {
				explore.Assert(errors.Is(err, shm.ErrPeerDied) && p.to.Dead(), "a send fails only for a dead receiver")
				return
			}
			sent++
		}
		must(p.sender.Close())
	})
	p.to.Go(func() {
		n, err := p.receive(context.Background(), 0)
		explore.Assert(n >= sent, "a message whose Send has returned arrives")
		explore.Assert(errors.Is(err, io.EOF) && n == len(p.messages) || errors.Is(err, shm.ErrPeerDied) && p.from.Dead(), "the end says how the sender ended")
	})
	explore.Go(victim.Kill)
}

// shmQueueCancel cancels a call on either side, perhaps within a message, and tries again.
func shmQueueCancel() {
	p := newPipe()
	sendCtx, receiveCtx := context.Background(), context.Background()
	*explore.OneOf(&sendCtx, &receiveCtx) = doomed()
	p.from.Go(func() {
		if err := p.sender.Send(sendCtx, p.messages[0]); err != nil {
			must(p.sender.Send(context.Background(), p.messages[0]))
		}
		must(p.sender.Send(context.Background(), p.messages[1]))
		must(p.sender.Close())
	})
	p.to.Go(func() {
		n, _ := p.receive(receiveCtx, 0)
		p.receiveAll(n)
	})
}

// shmSendClose closes the sender's region under it.
func shmSendClose() {
	p := newPipe()
	var sent, received int
	p.from.Go(func() { sent, _ = p.send() })
	p.to.Go(func() { received, _ = p.receive(context.Background(), 0) })
	maybeSettle()
	p.from.Go(func() { must(p.from.region.Close()) })
	explore.Join()
	explore.Assert(sent == received, "a message arrives just if its Send returned nil")
}

// shmQueueClose closes the receiver's region under it, which turns the ring into zeros.
func shmQueueClose() {
	p := newPipe()
	p.from.Go(func() {
		_, err := p.send()
		explore.Assert(err == nil || errors.Is(err, shm.ErrClosed), "the sender hears of the close")
	})
	maybeSettle()
	p.to.Go(func() {
		_, err := p.receive(context.Background(), 0)
		explore.Assert(errors.Is(err, io.EOF) || errors.Is(err, shm.ErrClosed), "the receiver hears of the close")
	})
	p.to.Go(func() { must(p.to.region.Close()) })
}

// shmTurns has two wait for so long that they may become heirs, while the holder takes the lock again.
func shmTurns(deaths bool) {
	explore.Set().NoRescue = !deaths
	second := explore.OneOf((*client).write, (*client).read, nil)
	open := rwMutexOf
	if second == nil {
		open, second = mutexOf, (*client).write
	}
	clients := newClients(3, open)
	first, other, holder := clients[0], explore.OneOf(clients[1], clients[0]), clients[2]
	if deaths {
		other = clients[1]
	}
	get(holder.lock.Lock())
	first.Go(first.write)
	other.Go(func() { second(other) })
	explore.Settle()
	explore.Spend(2 * time.Millisecond)
	holder.Go(func() {
		must(holder.lock.Unlock())
		holder.write()
		holder.write()
	})
	if deaths {
		explore.Go(first.die)
	}
	checkFree(clients)
}

// shmNewSender has a sender close, or die at any step, and another take its place.
func shmNewSender() {
	p, next := newPipe(), attach()
	dies := explore.OneOf(false, true)
	explore.Set().NoRescue = !dies
	var sent int
	p.from.Go(func() { sent, _ = p.send() })
	if dies {
		explore.Go(p.from.Kill)
	}
	next.Go(func() {
		s, err := next.region.Sender("queue", 64)
		for ; errors.Is(err, shm.ErrInUse); s, err = next.region.Sender("queue", 64) {
			explore.Block(func() bool { return sent > 0 || p.from.Dead() }, 0)
		}
		must(get(s, err).Send(context.Background(), []byte("next")))
	})
	p.to.Go(func() {
		n, err := p.receive(context.Background(), 0)
		explore.Assert(errors.Is(err, io.EOF) && n == len(p.messages) || errors.Is(err, shm.ErrPeerDied) && p.from.Dead(), "the break comes before the next sender's message")
		var message []byte
		for err != nil {
			explore.Yield()
			message, err = p.receiver.Receive(context.Background(), nil)
		}
		explore.Assert(string(message) == "next", "the next sender's message comes after the break")
	})
}

// shmNewReceiver has a receiver take one message and close, and another take its place.
func shmNewReceiver() {
	explore.Set().NoRescue = true
	p := newPipe()
	p.messages = [][]byte{[]byte("first"), bytes.Repeat([]byte("b"), 60), []byte("third")}
	p.from.Go(func() {
		for _, message := range p.messages {
			for err := p.sender.Send(context.Background(), message); err != nil; err = p.sender.Send(context.Background(), message) {
				explore.Assert(errors.Is(err, shm.ErrClosed), "the sender hears of the close")
				explore.Yield()
			}
		}
		must(p.sender.Close())
	})
	p.to.Go(func() {
		get(p.receiver.Receive(context.Background(), nil))
		must(p.receiver.Close())
		p.receiver = get(p.to.region.Receiver("queue", 64))
		p.receiveAll(1)
	})
}

// shmRemove kills a process at any step of removing two queues, and of making one in their place.
func shmRemove() {
	victim, other := attach(), attach()
	var neighbour []byte
	other.Run(func() {
		must(get(other.region.Sender("a", 64)).Close())
		must(get(other.region.Sender("b", 64)).Close())
		neighbour = get(other.region.Bytes("neighbour", 1))
		neighbour[0] = 7
	})
	victim.Go(func() {
		must(errors.Join(victim.region.Remove("a"), victim.region.Remove("b")))
		get(victim.region.Sender("c", 256))
	})
	explore.Go(victim.Kill)
	explore.Join()
	other.Run(func() {
		for _, name := range []string{"a", "b", "c"} {
			err := other.region.Remove(name)
			explore.Assert(err == nil || errors.Is(err, fs.ErrNotExist), "the directory is whole")
		}
		const bothQueues = 2*(128+512) - 128
		data := get(other.region.Bytes("both", bothQueues))
		explore.Assert(bytes.Count(data, []byte{0}) == len(data), "freed space is zeros")
		get(other.region.Bytes("the rest", 4608-bothQueues-4*128))
		explore.Assert(get(other.region.Bytes("neighbour", 1))[0] == 7 && neighbour[0] == 7, "its neighbour is unharmed")
	})
}
