package main

import (
	"reflect"

	"github.com/spinwright/spinwright/internal/textbook"
)

// A lock is a variant of probe's lock question. Each gets a loop that calls it directly.
type lock struct{ Name, Type string }

func locks() []lock {
	all := []lock{{"tas.Lock", "tas.Lock"}}
	for _, v := range textbook.Named {
		all = append(all, lock{v.Name, reflect.TypeOf(v.New()).Elem().String()})
	}
	return append(all, lock{"lwlock.Lock", "lwlock.Lock"}, lock{"sync.Mutex", "sync.Mutex"})
}
