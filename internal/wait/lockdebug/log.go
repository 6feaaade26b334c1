//go:build lockdebug

package lockdebug

import (
	"encoding/json"
	"fmt"
	"hash/maphash"
	"os"

	"github.com/spinwright/spinwright/internal/wait/deadlock"
)

var logFile = openLog()

// Logging reports whether the program runs under probe.
func Logging() bool { return logFile != nil }

func openLog() *os.File {
	dir := os.Getenv(LogVariable)
	if dir == "" {
		return nil
	}
	f, err := os.CreateTemp(dir, "")
	if err != nil {
		fmt.Fprintln(os.Stderr, "spinwright:", err)
	}
	return f
}

// write ends the program if it fails, since probe would take the silence for an all-clear.
func write(e deadlock.Event) {
	if err := json.NewEncoder(logFile).Encode(e); err != nil {
		panic("spinwright: " + err.Error())
	}
}

// A site has enough frames to get out of our lock and a few wrappers. With whole stacks there would be no end of sites.
type site struct {
	stack [12]uintptr
	mode  Mode
}

func (a *acquisition) siteKey() site { return site{[12]uintptr(a.stack[:]), a.mode} }

// mostKnown keeps each of the tables below to about 10 MB. One that is full is emptied, and its entries are logged again.
const mostKnown = 1 << 16

var (
	sites       = map[site]int{}
	sitesLogged int
	nestings    = map[uint64]bool{} // by a hash of their sites
	handedOver  = map[site]bool{}
)

func makeRoom[K comparable, V any](table map[K]V) {
	if len(table) >= mostKnown {
		clear(table)
	}
}

// logSite returns the number of a hold's site.
func logSite(h *hold) int {
	key := h.siteKey()
	number, known := sites[key]
	if !known {
		makeRoom(sites)
		number, sites[key] = sitesLogged, sitesLogged
		sitesLogged++
		write(deadlock.Event{Site: &deadlock.Access{Shared: h.mode == Shared, Stack: framesOf(key.stack[:])}})
	}
	return number
}

// logNesting leaves out a hold whose site is that of the one before, as when all partitions are locked.
func logNesting(holds []*hold, wanted *hold) {
	var buf [deadlock.MostHolds + 1]int
	numbers := buf[:0]
	for _, h := range holds[max(0, len(holds)-deadlock.MostHolds):] {
		if len(numbers) == 0 || numbers[len(numbers)-1] != h.site {
			numbers = append(numbers, h.site)
		}
	}
	numbers = append(numbers, wanted.site)
	if key := maphash.Comparable(seed, buf) + uint64(len(numbers)); !nestings[key] {
		makeRoom(nestings)
		nestings[key] = true
		write(deadlock.Event{Nesting: append([]int(nil), numbers...)})
	}
}

func noteHandOver(h *hold) {
	if handedOver[h.siteKey()] {
		return
	}
	makeRoom(handedOver)
	handedOver[h.siteKey()] = true
	if Logging() {
		write(deadlock.Event{HandedOver: new(h.site)})
	}
}
