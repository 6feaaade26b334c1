package atomics

import "math"

// Float64 is an atomic float64. The zero value is zero. It must not be copied after first use.
//
// Add and Advance retry when they collide, so for a sum that many goroutines add to, use [FloatCounter].
type Float64 struct {
	// The loops compare bits. As numbers, a NaN would never equal itself, and they would not end.
	bits Uint64
}

// Load returns the value.
func (x *Float64) Load() float64 { return math.Float64frombits(x.bits.Load()) }

// Store sets the value.
func (x *Float64) Store(val float64) { x.bits.Store(math.Float64bits(val)) }

// Swap sets the value and returns the old one.
func (x *Float64) Swap(new float64) (old float64) {
	return math.Float64frombits(x.bits.Swap(math.Float64bits(new)))
}

// CompareAndSwap sets the value to new if it has the bits of old. So a NaN matches
// the same NaN, and zero does not match negative zero.
func (x *Float64) CompareAndSwap(old, new float64) (swapped bool) {
	return x.bits.CompareAndSwap(math.Float64bits(old), math.Float64bits(new))
}

// Add adds delta and returns the new value.
func (x *Float64) Add(delta float64) (new float64) {
	for {
		old := x.bits.Load()
		if sum := plus(old, delta); x.bits.CompareAndSwap(old, sum) {
			return math.Float64frombits(sum)
		}
	}
}

// Advance raises the value to at least to, and returns the value now. Unless to is greater
// than the value it is only a Load, so it neither stores a NaN nor replaces one.
func (x *Float64) Advance(to float64) (now float64) {
	for {
		old := x.bits.Load()
		now = math.Float64frombits(old)
		if rises := to > now; !rises {
			return now
		}
		if x.bits.CompareAndSwap(old, math.Float64bits(to)) {
			return to
		}
	}
}

// tryAdd adds delta, unless another goroutine changes the value at the same moment.
func (x *Float64) tryAdd(delta float64) bool {
	old := x.bits.Load()
	return x.bits.CompareAndSwap(old, plus(old, delta))
}

// plus adds to a float that is given as its bits. The conversion keeps the compiler
// from fusing the addition with a caller's multiplication, which would round differently on Arm.
func plus(bits uint64, delta float64) uint64 {
	return math.Float64bits(math.Float64frombits(bits) + float64(delta))
}
