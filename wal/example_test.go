package wal_test

import (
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
