package main

import (
	"fmt"
	"os"
	"strings"
	"time"

	"golang.org/x/term"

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
