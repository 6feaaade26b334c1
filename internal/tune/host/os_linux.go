package host

import (
	"os"
	"runtime"
	"strings"
)

// emulated notices a user-mode emulator. They answer for /proc/self/exe, but
// pass the thread's link, and the kernel's own architecture, through.
func emulated() bool {
	self, errSelf := os.Readlink("/proc/self/exe")
	thread, errThread := os.Readlink("/proc/thread-self/exe")
	if errSelf == nil && errThread == nil && strings.TrimSuffix(self, " (deleted)") != strings.TrimSuffix(thread, " (deleted)") {
		return true
	}
	kernelArch := read(os.DirFS("/"), "proc/sys/kernel/arch")
	isX86 := runtime.GOARCH == "amd64" || runtime.GOARCH == "386"
	return kernelArch == "x86_64" && !isX86 || kernelArch == "aarch64" && !strings.HasPrefix(runtime.GOARCH, "arm")
}

func kernel() string { return read(os.DirFS("/"), "proc/sys/kernel/osrelease") }
func brand() string  { return "" }
