// Package affinity says where threads may run.
package affinity

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"slices"
	"strconv"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Supported reports whether this OS can pin threads.
const Supported = true

// Allowed lists the CPUs that the calling thread may use, or nil if that is unknown.
func Allowed() []int {
	// The kernel refuses a mask with no room for every possible CPU, and does not say how many that is.
	const usualRoom, mostRoom = 1 << 10, 1 << 20
	set := unix.NewCPUSet(usualRoom)
	for room := usualRoom; unix.SchedGetaffinityDynamic(0, set) != nil; set = unix.NewCPUSet(room) {
		if room *= 2; room > mostRoom {
			return nil
		}
	}
	var cpus []int
	for cpu, n := 0, set.Count(); len(cpus) < n; cpu++ {
		if set.IsSet(cpu) {
			cpus = append(cpus, cpu)
		}
	}
	return cpus
}

func setAffinity(thread int, cpus []int) error {
	set := unix.NewCPUSet(1 + slices.Max(append([]int{0}, cpus...)))
	for _, cpu := range cpus {
		set.Set(cpu)
	}
	if err := unix.SchedSetaffinityDynamic(thread, set); err != nil && !errors.Is(err, unix.ESRCH) {
		return fmt.Errorf("pinning to CPUs %v: %w", cpus, err)
	}
	return nil
}

// PinThread moves the calling thread, which must be locked, to one CPU.
func PinThread(cpu int) error { return setAffinity(0, []int{cpu}) }

// RestoreThread gives the calling thread back the mask that Allowed returned.
func RestoreThread(allowed []int) { _ = setAffinity(0, allowed) } // it was valid a moment ago

// Settle moves the calling thread to a CPU that claim accepts, unless it is on
// one, and leaves it free to move on. It does its best, and no more.
func Settle(claim func(cpu int) bool) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	var cpu uint32
	if _, _, errno := unix.RawSyscall(unix.SYS_GETCPU, uintptr(unsafe.Pointer(&cpu)), 0, 0); errno != 0 || claim(int(cpu)) {
		return
	}
	allowed := Allowed()
	if i := slices.IndexFunc(allowed, claim); i >= 0 && PinThread(allowed[i]) == nil {
		RestoreThread(allowed)
	}
}

// ConfineProcess moves every thread to cpus. New threads inherit the mask.
// restore undoes that, and any PinThread since.
func ConfineProcess(cpus []int) (restore func(), err error) {
	all := func(cpus []int) error {
		threads, err := os.ReadDir("/proc/self/task")
		for _, t := range threads {
			if id, convErr := strconv.Atoi(t.Name()); convErr == nil && err == nil {
				err = setAffinity(id, cpus)
			}
		}
		return err
	}
	before := Allowed()
	restore = func() { _ = all(before) } // the mask was valid a moment ago
	if err := all(cpus); err != nil {
		restore()
		return nil, err
	}
	return restore, nil
}
