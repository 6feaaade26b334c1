//go:build explore

package main

import (
	"github.com/spinwright/spinwright/internal/test/explore"
	"github.com/spinwright/spinwright/rcu"
)

func rcuScenarios() []scenario {
	return []scenario{
		{"rcu/replace", 30, rcuReplace},
		{"rcu/swap", 30, rcuSwap},
		{"rcu/first-use", 10, rcuFirstUse},
	}
}

// A file is a version. It is written when it is opened and when it is closed, which no read may overlap.
type file struct {
	guarded
	closes int
}

func openFile() *file {
	f := new(file)
	f.write()
	return f
}

func (f *file) close() {
	f.write()
	f.closes++
}

// readFile also checks that no release runs inside its Acquire.
func readFile(v *rcu.Value[*file], acquiring map[*explore.Thread]bool) {
	acquiring[explore.Self()] = true
	ref := v.Acquire()
	acquiring[explore.Self()] = false
	f := ref.Get()
	f.read()
	explore.Assert(f.closes == 0, "a reader's version has not been released")
	ref.Release()
}

func rcuReplace() {
	v, acquiring := new(rcu.Value[*file]), map[*explore.Thread]bool{}
	var closed int
	release := func(f *file) {
		explore.Assert(!acquiring[explore.Self()], "no release runs inside Acquire")
		f.close()
		explore.Assert(f.closes == 1, "a version is released once")
		closed++
	}
	v.Replace(openFile(), release)
	explore.Go(func() { readFile(v, acquiring) })
	explore.Go(func() { readFile(v, acquiring) })
	explore.Go(func() { v.Replace(openFile(), release) })
	v.Replace(openFile(), release)
	explore.Join()
	explore.Assert(closed == 2, "each version that was replaced is released")
}

func rcuSwap() {
	v, acquiring := new(rcu.Value[*file]), map[*explore.Thread]bool{}
	v.Replace(openFile(), nil)
	explore.Go(func() { readFile(v, acquiring) })
	explore.Go(func() { readFile(v, acquiring); readFile(v, acquiring) })
	v.Swap(openFile()).close()
	v.Swap(openFile()).close() // with the waiter of the first, and perhaps its late wake-up
	explore.Join()
}

func rcuFirstUse() {
	v := new(rcu.Value[int])
	var zero guarded
	for range 2 {
		explore.Go(func() {
			ref := v.Acquire()
			if ref.Get() == 0 {
				zero.read()
			}
			ref.Release()
		})
	}
	if explore.OneOf(false, true) {
		v.Replace(1, func(int) { explore.Assert(false, "the first zero is not released") })
	} else {
		v.Swap(1)
		zero.write()
	}
	explore.Join()
}
