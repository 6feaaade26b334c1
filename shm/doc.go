// Package shm has locks, counters and message queues that processes share through
// a mapped file, without cgo. They are safe against a process that dies at any
// instruction.
//
// Use it where processes on one machine must share memory, or pass messages faster
// than a pipe can. Within one process, package sync and channels are the better
// choice. Every process that can write the file is trusted: damage is detected
// where it can be, and never leads outside the mapping, but it is not prevented.
//
// Linux sleeps on futexes. Other Unix systems poll. Elsewhere [Open] returns
// [errors.ErrUnsupported].
package shm
