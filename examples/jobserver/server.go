package main

import (
	"context"
	"errors"
	"time"

	"github.com/spinwright/spinwright/shm"
)

// Serve answers jobs until ctx is done. It first gets those that were left for an earlier server.
func Serve(ctx context.Context, path string) error {
	r, err := shm.Open(path, regionSize)
	if err != nil {
		return err
	}
	defer r.Close()
	for {
		// A Receiver whose sender has gone says so until there is another. A new one waits instead.
		jobs, err := r.Receiver(jobsName, jobsSize)
		if err != nil {
			return err
		}
		err = answerAll(ctx, r, jobs)
		if closeErr := jobs.Close(); !isBreak(err) || closeErr != nil {
			return errors.Join(err, closeErr)
		}
	}
}

func answerAll(ctx context.Context, r *shm.Region, jobs *shm.Receiver) (err error) {
	for job := []byte(nil); err == nil; {
		if job, err = jobs.Receive(ctx, job); err == nil && len(job) >= jobHeader {
			err = answer(ctx, r, job)
		}
	}
	return err
}

// answer ignores a client that has gone. One that gets no answer asks again.
func answer(ctx context.Context, r *shm.Region, job []byte) error {
	for i, c := range job[jobHeader:] {
		if 'a' <= c && c <= 'z' {
			job[jobHeader+i] = c - 'a' + 'A'
		}
	}
	name := seatName(job[0])
	if s, err := r.Sender(name, answerSize(job)); err == nil { // or else the seat is another's by now
		ctx, cancel := context.WithTimeout(ctx, time.Millisecond) // an answer to a dead client may be in the way
		defer cancel()
		_ = s.Send(ctx, job)
		if err := s.Close(); err != nil {
			return err
		}
	}
	return tidy(r, name)
}
