package fence

import "golang.org/x/sys/unix"

// Commands of membarrier(2).
const (
	privateExpedited         = 1 << 3
	registerPrivateExpedited = 1 << 4
)

func register() bool { return membarrier(registerPrivateExpedited) && interruptAll() }

func interruptAll() bool { return membarrier(privateExpedited) }

func membarrier(command uintptr) bool {
	_, _, errno := unix.Syscall(unix.SYS_MEMBARRIER, command, 0, 0)
	return errno == 0
}
