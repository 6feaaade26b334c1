// Package arm64 is Spinwright's AArch64 assembly: one function for each
// instruction sequence, and no policy. It is empty on other architectures and
// under the purego tag.
//
// Most programs want sync/atomic, or the atomics, barrier, delay and tas
// packages, which choose among these functions. Here the caller must:
//
//   - check the CPU feature that a function names, or risk SIGILL. Names that
//     end in LSE need FEAT_LSE; those that end in LLSC run on every CPU;
//   - align each address to the size of the access;
//   - keep the polls of an Acquire function to about 10 µs, and pass a stack
//     check or yield between calls, because assembly cannot be preempted;
//   - store no Go pointer, because there is no write barrier.
//
// The race detector sees none of these accesses. Read-modify-write operations
// and 128-bit operations are sequentially consistent in C11's sense; that does
// not make them fences for plain accesses, as they are on x86.
package arm64
