// Package holdtime records how long locks are held, under the build tag lockprofile.
// Without the tag its calls do nothing.
//
//  1. Every hold is timed. An exclusive one has its start in the lock (timer.go). A lock has no
//     room for its shared ones, so those are in a table, by lock and goroutine (shared.go).
//  2. When a hold ends, it is sampled with a chance in proportion to its length (timer.go).
//  3. A sample takes the stack, and counts for all the holds that it stands for (stacks.go).
//
// None of it is seen by the race detector, to which its own locks would order unrelated goroutines.
// So whatever touches a shared field is marked go:norace, and uses no map and no append, which are watched regardless.
package holdtime
