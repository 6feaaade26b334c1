// Kvstore is a small key-value store on package wal. Its values stay in the log, and only their positions in memory.
//
//	kvstore DIR put KEY VALUE
//	kvstore DIR get KEY
//	kvstore DIR checkpoint
package main

import (
	"errors"
	"fmt"
	"os"

	"github.com/spinwright/spinwright/wal"
)

func main() {
	if err := run(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "kvstore:", err)
		os.Exit(1)
	}
}

func run(args []string) (err error) {
	if len(args) < 2 || len(args) != map[string]int{"put": 4, "get": 3, "checkpoint": 2}[args[1]] {
		return errors.New("usage: kvstore DIR put KEY VALUE | get KEY | checkpoint")
	}
	s, err := Open(args[0], wal.Options{})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, s.Close()) }()
	switch args[1] {
	case "put":
		return s.Put(args[2], args[3])
	case "checkpoint":
		return s.Checkpoint()
	}
	value, ok, err := s.Get(args[2])
	if err == nil && !ok {
		return fmt.Errorf("no key %q", args[2])
	}
	fmt.Println(value)
	return err
}
