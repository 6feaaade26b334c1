package model

import (
	"container/heap"
	"time"
)

// What a wake-up costs. The lines are the runtime's: its wait queue, the goroutine, its stack, and a run queue.
const (
	wakeLines   = 4
	wakerTime   = 1 * time.Microsecond
	wakeLatency = 5 * time.Microsecond
)

var sleepers = map[*uint32][]*cpu{}

// Sleep waits for Wake, unless the word has changed from old.
func Sleep(word *uint32, old uint32) {
	if c := current; Load(word, SeqCst) == old {
		sleepers[word] = append(sleepers[word], c)
		c.suspend(struct{}{})
	}
}

// Wake wakes the first who sleeps on a word, if any does.
func Wake(word *uint32) {
	catchUp()
	line := sleepers[word]
	if len(line) == 0 {
		return
	}
	first := line[0]
	sleepers[word] = line[1:]
	first.now = current.now + wakeLatency
	heap.Push(&ready, first)
	moves += wakeLines
	Spend(wakerTime)
}
