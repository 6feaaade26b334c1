// Package lockdebug finds deadlocks that could happen, under the build tag of the same
// name. Without the tag its calls do nothing.
//
// It follows which goroutine holds which lock. Wanting one lock while holding another adds
// an edge to a graph, and an edge that closes a cycle is a finding. So is wanting a lock that
// the goroutine holds already.
//
// But any goroutine may unlock, and a hold that another goroutine ends was never waiting for
// its first owner. So a finding is only a suspicion at first, which belongs to the hold that it
// rests on. It is reported when the owner ends that hold itself, or has had time to.
//
// What is stuck is found in a scene: the goroutines, the holds and the waits at one moment.
//
// For probe, the program prints nothing and draws no conclusion. It logs each fact at once, and probe asks for the scenes.
//
//	tracker.go  the calls, and who holds what
//	order.go    the graph
//	bound.go    what is forgotten
//	report.go   suspicions
//	scene.go    scenes, and when one is looked at
//	log.go      the log
package lockdebug

// LogVariable may name a folder in which each process keeps a log of deadlock.Event values for probe.
const LogVariable = "SPINWRIGHT_PROBE_LOGS"

// A Mode is how a lock is held.
type Mode uint8

// The modes.
const (
	Exclusive Mode = iota
	Shared
)
