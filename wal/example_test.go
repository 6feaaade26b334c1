package wal_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/spinwright/spinwright/wal"
)

// examples/kvstore builds a key-value store on the log, with checkpoints.
func Example() {
	dir, _ := os.MkdirTemp("", "wal")
	defer os.RemoveAll(dir)
	if err := commitAndReplay(dir); err != nil {
		log.Print(err)
	}
	// Output: set x=1
}

// A replica follows the log from another process, or as here from another Log.
func ExampleLog_Follow() {
	dir, _ := os.MkdirTemp("", "wal")
	defer os.RemoveAll(dir)
	if err := commitAndReplay(dir); err != nil {
		log.Print(err)
	}
	if err := replicateOne(context.Background(), dir); err != nil {
		log.Print(err)
	}
	// Output:
	// set x=1
	// replicated set x=1
}

// An index keeps where each record starts, and reads it when it is wanted.
func ExampleLog_Read() {
	dir, _ := os.MkdirTemp("", "wal")
	defer os.RemoveAll(dir)
	if err := appendAndRead(dir); err != nil {
		log.Print(err)
	}
	// Output: x=1
}

func appendAndRead(dir string) error {
	l, err := wal.Open(dir, wal.Options{})
	if err != nil {
		return err
	}
	defer l.Close()
	start, _, err := l.AppendRecord([]byte("x=1"))
	if err != nil {
		return err
	}
	r, err := l.Read(start, make([]byte, 0, 100))
	if err != nil {
		return err
	}
	fmt.Printf("%s\n", r.Payload)
	return nil
}

func replicateOne(ctx context.Context, dir string) error {
	l, err := wal.Open(dir, wal.Options{ReadOnly: true})
	if err != nil {
		return err
	}
	defer l.Close()
	var applied wal.LSN // a replica stores this with its data, and resumes from it
	for r, err := range l.Follow(ctx, applied) {
		if err != nil {
			return err // after ErrTruncated or ErrRewound, start again from a snapshot
		}
		fmt.Printf("replicated %s\n", r.Payload)
		break
	}
	return nil
}

func commitAndReplay(dir string) error {
	l, err := wal.Open(dir, wal.Options{})
	if err != nil {
		return err
	}
	defer l.Close()
	end, err := l.Append([]byte("set x=1"))
	if err != nil {
		return err
	}
	if err := l.Flush(end); err != nil { // now it survives a power cut
		return err
	}
	for r, err := range l.Records(0) {
		if err != nil {
			return err
		}
		fmt.Printf("%s\n", r.Payload)
	}
	return nil
}
