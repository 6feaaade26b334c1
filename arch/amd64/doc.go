// Package amd64 is Spinwright's x86-64 assembly: one function for each
// instruction sequence, and no policy. It is empty on other architectures and
// under the purego tag.
//
// Most programs want sync/atomic, or the atomics, barrier, delay and tas
// packages, which choose among these functions. Here the caller must:
//
//   - check the CPU feature that a function names, or risk SIGILL;
//   - align each address to the size of the access;
//   - keep the polls of an Acquire function to about 10 µs, and pass a stack
//     check or yield between calls, because assembly cannot be preempted;
//   - store no Go pointer, because there is no write barrier.
//
// The race detector sees none of these accesses. Read-modify-write operations
// and 128-bit operations are sequentially consistent.
package amd64
