// Package raw gives the library one name for each primitive on every platform.
// It picks among the functions in arch by CPU feature, or falls back on
// sync/atomic. Under the race detector every access to memory goes through
// sync/atomic, so that the detector sees it.
package raw
