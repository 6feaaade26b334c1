package main

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"io/fs"

	"github.com/spinwright/spinwright/shm"
)

// Clients take turns as the sender of one queue of jobs. For its answer each makes a queue of its own, of the size that it needs.
//
// Those are named after seats. A client that is killed leaves its queue behind, and the next in that seat removes it.
const (
	regionSize = 1 << 20
	jobsName   = "jobs"
	jobsSize   = 64 << 10
	seats      = 64
	// All the seats' queues fit in the region, with room for the holes between them.
	longestText = 4000
)

func seatName(seat byte) string { return fmt.Sprint("seat ", seat) }

// A job is its client's seat, a random ticket, and the text. Its answer begins the same, and is as long.
const jobHeader = 1 + 8

func newJob(seat byte, ticket uint64, text []byte) []byte {
	return append(binary.LittleEndian.AppendUint64([]byte{seat}, ticket), text...)
}

// answerSize is that of a ring that holds the answer whole, so that the server never waits for a client.
func answerSize(job []byte) int { return len(job) + 8 }

// tidy removes a queue, unless someone has it open or has removed it. Both sides call it, so the last to leave succeeds.
func tidy(r *shm.Region, name string) error {
	if err := r.Remove(name); !errors.Is(err, shm.ErrInUse) && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// isBreak reports whether an error only says that the other end has gone.
func isBreak(err error) bool {
	return errors.Is(err, io.EOF) || errors.Is(err, shm.ErrClosed) || errors.Is(err, shm.ErrPeerDied)
}
