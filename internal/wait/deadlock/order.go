package deadlock

import "slices"

// A Use is a lock in one mode. A lock here is either a single one or a class.
type Use[L comparable] struct {
	Lock   L
	Shared bool
}

// covers reports whether u keeps out whatever other does.
func (u Use[L]) covers(other Use[L]) bool { return u.Lock == other.Lock && (!u.Shared || other.Shared) }

func (u Use[L]) excludes(other Use[L]) bool {
	return u.Lock == other.Lock && (!u.Shared || !other.Shared)
}

// MostHolds is how many of a goroutine's holds are followed at once: its latest get edges, and its oldest are gates.
// The edges among the others lead on to the latest. Without a limit, locking n partitions would add n² edges.
const MostHolds = 16

// A Step is the wanting of one lock while another is held.
type Step[L comparable] struct {
	Held, Wanted Use[L]
	// Holds are all of the goroutine's, the oldest first. Two steps cannot be under way at
	// once if their holds exclude each other. Such a lock is a gate.
	Holds []Use[L]
}

// An Edge is a step that an Order keeps, with the caller's Data.
type Edge[L comparable, D any] struct {
	Step[L]
	Data D

	isDeep  bool // it had over MostHolds
	removed bool
}

// Removed reports whether the edge has left its Order.
func (e *Edge[L, D]) Removed() bool { return e.removed }

func (s *Step[L]) gates() []Use[L] { return s.Holds[:min(len(s.Holds), MostHolds)] }

// implies reports whether other can be part of a deadlock only where s can.
func (s *Step[L]) implies(other *Step[L]) bool {
	if !s.Held.covers(other.Held) || !s.Wanted.covers(other.Wanted) {
		return false
	}
	for _, gate := range s.gates() {
		if !slices.ContainsFunc(other.gates(), func(u Use[L]) bool { return u.covers(gate) }) {
			return false
		}
	}
	return true
}

// excludes is false for two deep edges, which may stand together for one that the limit left out.
func (e *Edge[L, D]) excludes(other *Edge[L, D]) bool {
	return (!e.isDeep || !other.isDeep) && slices.ContainsFunc(e.gates(), func(gate Use[L]) bool {
		return slices.ContainsFunc(other.gates(), gate.excludes)
	})
}

// An Order is a graph of locks, in which a cycle is a possible deadlock. The zero value is empty.
type Order[L comparable, D any] struct {
	// NoWriter, unless it is nil, reports whether nothing ever takes a lock exclusively.
	// A reader waits for another only behind a writer.
	NoWriter func(L) bool

	later   map[L]map[L][]*Edge[L, D]
	earlier map[L]map[L]bool
	edges   int
}

// mostVariants bounds the edges between two locks, which differ in modes or gates. A gate that is new
// each time, such as a request's lock, would add one for ever. An edge with no gate replaces the others.
const mostVariants = 8

// Len returns the number of edges.
func (o *Order[L, D]) Len() int { return o.edges }

// Knows reports whether a step would add nothing.
func (o *Order[L, D]) Knows(s *Step[L]) bool {
	kept := 0
	for _, e := range o.later[s.Held.Lock][s.Wanted.Lock] {
		if e.implies(s) {
			return true
		} else if !s.implies(&e.Step) {
			kept++
		}
	}
	return kept >= mostVariants
}

// Add adds a step that the Order does not know. It returns its edge, and the shortest cycle that this ends, or nil.
func (o *Order[L, D]) Add(s *Step[L], data D) (added *Edge[L, D], cycle []*Edge[L, D]) {
	from, to := s.Held.Lock, s.Wanted.Lock
	added = &Edge[L, D]{Step: Step[L]{s.Held, s.Wanted, slices.Clone(s.gates())}, Data: data, isDeep: len(s.Holds) > MostHolds}
	for _, e := range slices.Clone(o.later[from][to]) {
		if s.implies(&e.Step) {
			o.Remove(e)
		}
	}
	if o.later == nil {
		o.later, o.earlier = map[L]map[L][]*Edge[L, D]{}, map[L]map[L]bool{}
	}
	if o.later[from] == nil {
		o.later[from] = map[L][]*Edge[L, D]{}
	}
	if o.earlier[to] == nil {
		o.earlier[to] = map[L]bool{}
	}
	o.later[from][to], o.earlier[to][from] = append(o.later[from][to], added), true
	o.edges++
	return added, o.cycleThrough(added)
}

// Remove takes an edge out, if it is still in.
func (o *Order[L, D]) Remove(e *Edge[L, D]) {
	if e.removed {
		return
	}
	e.removed = true
	o.edges--
	from, to := e.Held.Lock, e.Wanted.Lock
	if o.later[from][to] = slices.DeleteFunc(o.later[from][to], (*Edge[L, D]).Removed); len(o.later[from][to]) > 0 {
		return
	}
	if delete(o.later[from], to); len(o.later[from]) == 0 {
		delete(o.later, from)
	}
	if delete(o.earlier[to], from); len(o.earlier[to]) == 0 {
		delete(o.earlier, to)
	}
}

// Forget removes all the edges of a lock.
func (o *Order[L, D]) Forget(lock L) {
	var edges []*Edge[L, D]
	for _, variants := range o.later[lock] {
		edges = append(edges, variants...)
	}
	for from := range o.earlier[lock] {
		edges = append(edges, o.later[from][lock]...)
	}
	for _, e := range edges {
		o.Remove(e)
	}
}

// waitsFor reports whether the goroutine of one edge can be held up by that of the next.
func (o *Order[L, D]) waitsFor(e, next *Edge[L, D]) bool {
	return e.Wanted.excludes(next.Held) || o.NoWriter == nil || !o.NoWriter(e.Wanted.Lock)
}

// cycleThrough searches breadth first for edges that can all be under way at once. It follows
// each edge once, by the shortest way, and so may miss a cycle that needs a longer way round a gate.
func (o *Order[L, D]) cycleThrough(last *Edge[L, D]) []*Edge[L, D] {
	if len(o.later[last.Wanted.Lock]) == 0 || len(o.earlier[last.Held.Lock]) == 0 { // as for every new lock
		return nil
	}
	before := map[*Edge[L, D]]*Edge[L, D]{last: nil}
	fits := func(next, path *Edge[L, D]) bool {
		for e := path; e != nil; e = before[e] {
			if e.excludes(next) || e.Wanted.Lock == next.Wanted.Lock {
				return false
			}
		}
		return o.waitsFor(path, next)
	}
	for frontier := []*Edge[L, D]{last}; len(frontier) > 0; frontier = frontier[1:] {
		path := frontier[0]
		for _, variants := range o.later[path.Wanted.Lock] {
			for _, next := range variants {
				if _, reached := before[next]; reached || !fits(next, path) {
					continue
				}
				before[next] = path
				if next.Wanted.Lock != last.Held.Lock {
					frontier = append(frontier, next)
				} else if o.waitsFor(next, last) {
					return pathTo(next, before)
				}
			}
		}
	}
	return nil
}

// pathTo moves the edge at which the search began to the end.
func pathTo[E comparable](end E, before map[E]E) (path []E) {
	var none E
	for e := end; e != none; e = before[e] {
		path = append(path, e)
	}
	slices.Reverse(path)
	return append(path[1:], path[0])
}
