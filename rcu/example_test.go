package rcu_test

import (
	"fmt"

	"github.com/spinwright/spinwright/rcu"
)

// A table stands for an open file of a storage engine.
type table struct{ name string }

func (t *table) close() { fmt.Println("closed", t.name) }

func ExampleValue() {
	var current rcu.Value[*table]
	current.Replace(&table{"first"}, nil)

	ref := current.Acquire()
	current.Replace(&table{"second"}, (*table).close) // which does not wait for the reader
	fmt.Println("still reading", ref.Get().name)
	ref.Release()

	current.Swap(nil).close() // shut down: later readers get nil
	// Output:
	// still reading first
	// closed first
	// closed second
}
