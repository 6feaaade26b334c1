package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/spinwright/spinwright/shm"
)

const (
	// A server that is killed takes the job that it was doing with it. So a client asks again after this long.
	patience = 100 * time.Millisecond
	// About as long as another client has the queue of jobs.
	pause = 100 * time.Microsecond
)

// errAgain means that this try has failed, and the next may not.
var errAgain = errors.New("try again")

// Ask returns the server's answer. It waits for one that is starting again, until ctx is done.
func Ask(ctx context.Context, path string, text []byte) ([]byte, error) {
	if len(text) > longestText {
		return nil, fmt.Errorf("a text has at most %d bytes", longestText)
	}
	r, err := shm.Attach(path)
	if err != nil {
		return nil, err
	}
	defer r.Close()
	for ; ctx.Err() == nil; time.Sleep(pause) {
		if answer, err := try(ctx, r, newJob(byte(rand.IntN(seats)), rand.Uint64(), text)); !errors.Is(err, errAgain) {
			return answer, err
		}
	}
	return nil, fmt.Errorf("no server has answered: %w", ctx.Err())
}

func try(ctx context.Context, r *shm.Region, job []byte) (answer []byte, err error) {
	name := seatName(job[0])
	if err := tidy(r, name); err != nil {
		return nil, err
	}
	answers, err := r.Receiver(name, answerSize(job))
	if err != nil { // the seat is taken
		return nil, errors.Join(errAgain, err)
	}
	defer func() { err = errors.Join(err, answers.Close(), tidy(r, name)) }()

	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	if err = submit(ctx, r, job); err == nil {
		answer, err = answers.Receive(ctx, nil)
	}
	switch {
	case isBreak(err) || errors.Is(err, shm.ErrInUse) || errors.Is(err, context.DeadlineExceeded):
		return nil, errAgain
	case err != nil:
		return nil, err
	case !bytes.HasPrefix(answer, job[:jobHeader]): // it is for one who had the seat before
		return nil, errAgain
	}
	return answer[jobHeader:], nil
}

func submit(ctx context.Context, r *shm.Region, job []byte) error {
	s, err := r.Sender(jobsName, jobsSize)
	if err != nil {
		return err
	}
	return errors.Join(s.Send(ctx, job), s.Close())
}
