//go:build lockprofile

package holdtime

import (
	"time"
	"unsafe"

	"github.com/spinwright/spinwright/internal/sys/clock"
	"github.com/spinwright/spinwright/internal/sys/goid"
)

// A share is a shared hold that has not ended.
type share struct {
	lock      *Timer // which keeps the lock alive and in place, so that no other gets its address
	goroutine uint64
	since     time.Duration
}

// The table has room for 65,536 shares, in enough buckets that readers seldom meet in one.
const bucketBits, bucketSize = 7, 512

// A bucket has its shares in no order.
type bucket struct {
	mu     guard
	used   int
	lost   int // shares that were dropped to make room
	shares [bucketSize]share
}

var buckets [1 << bucketBits]bucket

func (t *Timer) bucket(goroutine uint64) *bucket {
	return &buckets[(uint64(uintptr(unsafe.Pointer(t)))+goroutine)*golden>>(64-bucketBits)]
}

//go:norace
func (t *Timer) beginShared() {
	goroutine := goid.Get()
	b := t.bucket(goroutine)
	b.mu.lock()
	if b.used == bucketSize { // the oldest is the likeliest never to end
		b.remove(b.oldest(nil))
		b.lost++
	}
	b.shares[b.used] = share{t, goroutine, clock.Uptime()}
	b.used++
	b.mu.unlock()
}

// endShared returns the start of the caller's latest share, or else of another's. It is zero if the lock has none.
//
//go:norace
func (t *Timer) endShared() (since time.Duration) {
	goroutine := goid.Get()
	b := t.bucket(goroutine)
	b.mu.lock()
	var latest *share
	for i := range b.used {
		if s := &b.shares[i]; s.lock == t && s.goroutine == goroutine && (latest == nil || s.since > latest.since) {
			latest = s
		}
	}
	if latest != nil {
		since = b.remove(latest)
	}
	b.mu.unlock()
	if latest == nil {
		return t.endOldestShare()
	}
	return since
}

// endOldestShare is for a goroutine that ends another's hold. Nothing tells whose. But the
// total is the sum of the ends less that of the starts, however they are paired.
//
//go:norace
func (t *Timer) endOldestShare() (since time.Duration) {
	var oldest *share
	var home *bucket
	for i := range buckets {
		b := &buckets[i]
		b.mu.lock() // all stay locked, or shares that come and go could all be missed
		if s := b.oldest(t); s != nil && (oldest == nil || s.since < oldest.since) {
			oldest, home = s, b
		}
	}
	if oldest != nil {
		since = home.remove(oldest)
	}
	for i := range buckets {
		buckets[i].mu.unlock()
	}
	return since
}

// oldest returns that of one lock, or of any if that is nil.
//
//go:norace
func (b *bucket) oldest(of *Timer) (oldest *share) {
	for i := range b.used {
		if s := &b.shares[i]; (of == nil || s.lock == of) && (oldest == nil || s.since < oldest.since) {
			oldest = s
		}
	}
	return oldest
}

//go:norace
func (b *bucket) remove(s *share) (since time.Duration) {
	since = s.since
	b.used--
	*s = b.shares[b.used]
	b.shares[b.used].lock = nil
	return since
}

// Lost counts the shared holds that went untimed, because too many were open at once.
//
//go:norace
func Lost() (n int) {
	for i := range buckets {
		buckets[i].mu.lock()
		n += buckets[i].lost
		buckets[i].mu.unlock()
	}
	return n
}
