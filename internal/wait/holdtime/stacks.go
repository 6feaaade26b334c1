//go:build lockprofile

package holdtime

import (
	"reflect"
	"runtime"
	"slices"
	"strings"
)

const (
	// depth is 32 frames of the program, as Go's own profiles once had, and those of a lock above them.
	depth = 32 + 8
	// So many stacks take 6 MB. A later one is cut to its innermost frame, of which a program has only so many.
	mostStacks = 1 << 14
)

// A Site is where holds of one mode have ended.
type Site struct {
	Shared bool
	Stack  [depth]uintptr // as runtime.Callers gives it, up to the first zero
}

// A Record has the estimates for one Site.
type Record struct {
	Site
	Holds, Nanoseconds float64
}

// Named looks up the stack. Each inlined call has an address of its own there.
//
//go:norace
func (r *Record) Named() Named {
	named := Named{Holds: r.Holds, Nanoseconds: r.Nanoseconds, Mode: "exclusive"}
	if r.Shared {
		named.Mode = "shared"
	}
	for _, pc := range r.Holder() {
		frame, _ := runtime.CallersFrames([]uintptr{pc}).Next()
		named.Stack = append(named.Stack, Frame{frame.Function, frame.File, frame.Line})
	}
	return named
}

type entry struct {
	Record
	next     *entry
	copiedAt int64 // in the file of copy.go
}

// table is a hash table, with a chain for each slot.
var table struct {
	mu      guard
	entries int
	slots   [mostStacks]*entry
}

// charge adds a sample to the caller's Site.
//
//go:norace
func charge(shared bool, holds, nanoseconds float64) {
	site := Site{Shared: shared}
	runtime.Callers(2, site.Stack[:])
	table.mu.lock()
	link := find(site)
	if *link == nil && table.entries >= mostStacks {
		site.Stack = [depth]uintptr{site.Holder()[0]}
		link = find(site)
	}
	if *link == nil {
		*link = &entry{Record: Record{Site: site}}
		table.entries++
		(*link).addToCopy()
	}
	(*link).Holds += holds
	(*link).Nanoseconds += nanoseconds
	(*link).updateCopy()
	table.mu.unlock()
}

// find returns the link to a Site's entry, or the nil one at which to add it.
//
//go:norace
func find(site Site) (link **entry) {
	const prime = 16777619 // FNV's
	var hash uintptr
	for _, pc := range site.Stack {
		hash = hash*prime + pc
	}
	link = &table.slots[hash%mostStacks]
	for *link != nil && (*link).Site != site {
		link = &(*link).next
	}
	return link
}

// Holder returns the stack without the frames of the locks, so that a profile's top entries are the holders.
func (s Site) Holder() []uintptr {
	pcs := s.Stack[:]
	if end := slices.Index(pcs, 0); end > 0 {
		pcs = pcs[:end]
	}
	for len(pcs) > 1 && isOfALock(runtime.FuncForPC(pcs[0]-1).Name()) {
		pcs = pcs[1:]
	}
	return pcs
}

// module is found at run time, since probe lends the library under another path.
var module = strings.TrimSuffix(reflect.TypeFor[Timer]().PkgPath(), "internal/wait/holdtime")

func isOfALock(function string) bool {
	name, isOurs := strings.CutPrefix(function, module)
	switch pkg, _, _ := strings.Cut(name, "."); pkg {
	case "tas", "lwlock", "internal/raw", "internal/wait/hooks", "internal/wait/holdtime":
		return isOurs
	}
	return false
}

// Records returns all that has been sampled so far.
//
//go:norace
func Records() (records []Record) {
	table.mu.lock()
	defer table.mu.unlock()
	for _, e := range &table.slots {
		for ; e != nil; e = e.next {
			records = append(records, e.Record)
		}
	}
	return records
}
