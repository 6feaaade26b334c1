package spin

// A Role is what a waiter may do, beyond polling for one quantum.
type Role uint8

const (
	budgeted     Role = 1 << iota // it stops polling once the lock's waiters are over their budget
	surveys                       // it leaves a saturated lock alone
	standsOff                     // by standing off, and not by sleeping
	yields                        // and so it may poll for longer
	sleepsIfRare                  // since nothing is known of the lock then, and the standard type would
	crossesProcesses
)

// The roles.
const (
	// Mutex has just come to a mutex.
	Mutex = budgeted | surveys | standsOff | yields
	// Writer has just come to a read-write lock.
	Writer = Mutex | sleepsIfRare
	// Reader has too. However many of them poll, they all go in at once.
	Reader = Writer &^ budgeted
	// Awaited is what others are waiting for, such as a writer that keeps readers out.
	Awaited Role = 0
	// Nested holds another lock, and so must keep running.
	Nested = Mutex &^ yields
	// QueueEnd is at an end of a queue, whose other end would soon be waiting for one that stood off.
	QueueEnd = Nested &^ standsOff
	// Process has just come to a lock that another process may hold. No yield would help that.
	Process = Nested | crossesProcesses
	// AwaitedProcess is Awaited, likewise.
	AwaitedProcess = crossesProcesses
)
