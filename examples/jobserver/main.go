// Jobserver is a server on package shm whose clients come and go. Either side may be killed at any time.
// The job is to put a text in capitals.
//
//	jobserver REGION serve
//	jobserver REGION ask TEXT
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"time"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := run(ctx, os.Args[1:])
	stop()
	if err != nil && !errors.Is(err, context.Canceled) {
		fmt.Fprintln(os.Stderr, "jobserver:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, args []string) error {
	switch {
	case len(args) == 2 && args[1] == "serve":
		return Serve(ctx, args[0])
	case len(args) == 3 && args[1] == "ask":
		ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
		defer cancel()
		answer, err := Ask(ctx, args[0], []byte(args[2]))
		if err == nil {
			fmt.Printf("%s\n", answer)
		}
		return err
	}
	return errors.New("usage: jobserver REGION serve | ask TEXT")
}
