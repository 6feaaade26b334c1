// Package holds writes a profile of how long locks were held, and by whom.
//
// Go's mutex profile shows a lock only once somebody waits for it, so the long hold that will hurt on
// 64 CPUs is invisible on a laptop. This profile shows it with no contention at all. Where
// goroutines do wait, the mutex profile is the better choice: it needs no special build, and says what the waits cost.
//
// Build the program with the tag lockprofile. The locks of packages tas and lwlock then time every hold,
// which costs about 100 ns on amd64 and arm64. Without the tag they do nothing of the kind.
//
// # Reading the profile
//
//	go tool pprof -top holds.pb.gz                          # by time held
//	go tool pprof -top -sample_index=holds holds.pb.gz      # by number of holds
//	go tool pprof -top -tagfocus=mode=exclusive holds.pb.gz # or mode=shared
//
// A hold is charged to the stack that ends it, and is not in the profile until then. Every hold of
// 100 µs or more is recorded. A shorter one is recorded with a chance in proportion to its length, and then counts
// for those that were not. So counts and times are unbiased, and a time of 10 ms is good to about a tenth.
// Shared holds that overlap each count in full. Times are real ones, in a testing/synctest bubble too.
//
// # Limits
//
// Memory is bounded, at about 8 MB. Stacks have 32 frames, and after 16,384 different ones, a new one
// keeps only its innermost frame. About 60,000 shared holds can be open at once, and 512 of one lock by one goroutine. Beyond
// that the oldest are dropped, and the profile's comment counts them.
//
// An RUnlock by a goroutine that has no hold of that lock is taken to end the oldest. The totals stay right, but
// it costs a few microseconds. So does every shared hold on other architectures, and under the purego tag.
package holds

import "io"

// Write writes the holds since the program began, as a gzipped pprof profile.
// Without the build tag lockprofile it writes nothing, and returns an error.
func Write(w io.Writer) error { return write(w) }
