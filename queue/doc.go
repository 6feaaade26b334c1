// Package queue has a bounded first-in, first-out queue between goroutines.
//
// Use [Bounded] in place of a buffered channel that a profile shows to be the cost, where items
// come in batches, or where senders may race with closing. A channel is the better choice
// where a goroutine must select among several, where there is no buffer, and where items are rare.
package queue
