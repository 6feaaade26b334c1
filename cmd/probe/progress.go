package main

import (
	"fmt"
	"os"
	"strings"
	"sync"
	"time"

	"golang.org/x/term"

	"github.com/spinwright/spinwright/internal/notice"
	"github.com/spinwright/spinwright/internal/render"
	"github.com/spinwright/spinwright/internal/sys/textin"
)

// progress returns a function that redraws one line on a terminal, and one that
// erases it. Anywhere else they do nothing.
func (a *app) progress(total time.Duration) (update func(what string, elapsed time.Duration), erase func()) {
	if f, ok := a.stderr.(*os.File); !ok || !term.IsTerminal(int(f.Fd())) {
		return func(string, time.Duration) {}, func() {}
	}
	const width, bar = 72, 30
	var drawn time.Time
	draw := func(line string) { fmt.Fprintf(a.stderr, "\r%-*.*s\r", width, width, line) }
	return func(what string, elapsed time.Duration) {
		// Drawing wakes the terminal, which then competes with the workers.
		if time.Since(drawn) > time.Second/2 {
			drawn = time.Now()
			done := min(bar, int(bar*elapsed/total))
			draw(fmt.Sprintf("[%-*s] %.0f of %.0f s  %s", bar, strings.Repeat("=", done), elapsed.Seconds(), total.Seconds(), textin.Printable(what)))
		}
	}, func() { draw("") }
}

// longestSilence is well under the ten seconds after which a command seems to hang, even if the machine is busy.
const longestSilence = 7 * time.Second

// A heartbeat narrates a command, and repeats its last step whenever it has been silent for a while.
type heartbeat struct {
	mu       sync.Mutex
	say      func(notice.Notice)
	draw     func(string, time.Duration)
	erase    func()
	timer    *time.Timer // nil once it has stopped
	gap      time.Duration
	last     notice.Notice
	measured time.Duration
}

func (a *app) startHeartbeat(total, gap time.Duration) *heartbeat {
	h, began := &heartbeat{gap: gap, last: notice.Notice{Kind: notice.FindingLocks}}, time.Now()
	h.say, h.draw, h.erase = a.narrate(total)
	h.mu.Lock()
	defer h.mu.Unlock()
	h.timer = time.AfterFunc(gap, func() {
		h.mu.Lock()
		defer h.mu.Unlock()
		if h.timer != nil {
			h.say(notice.Notice{Kind: notice.Still, Detail: render.Notice(h.last), Time: time.Since(began), Count: int(h.measured.Seconds()), Of: int(total.Seconds())})
			h.timer.Reset(gap)
		}
	})
	return h
}

func (h *heartbeat) step(n notice.Notice) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.last = n
	h.say(n)
	h.timer.Reset(h.gap)
}

func (h *heartbeat) progress(what string, elapsed time.Duration) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.measured = elapsed
	h.draw(what, elapsed)
}

func (h *heartbeat) stop() {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.timer.Stop()
	h.timer = nil
	h.erase()
}
