package tas

import (
	"fmt"
	"strings"
	"sync"

	"github.com/spinwright/spinwright/internal/textbook"
	"github.com/spinwright/spinwright/internal/wait/holdtime"
)

// Variants lists the names that [New] accepts on this CPU: every acquire with
// every supported delay, such as "ttas+loop", and then:
//
//   - "ticket" and "mcs", which are strictly first come, first served;
//   - "adaptive", which spins and sleeps as PostgreSQL's spinlock does;
//   - "semaphore", which sleeps at once.
func Variants() []string {
	var names []string
	for _, v := range textbook.All() {
		names = append(names, v.Name)
	}
	return names
}

// New returns an unlocked lock of one of the [Variants]. Each gives up the CPU
// after a short spin, and panics if it is unlocked when it is not locked.
// Under the nospin build tag each is a "semaphore".
func New(variant string) (sync.Locker, error) {
	for _, v := range textbook.All() {
		if v.Name == variant && holdtime.On {
			return &timed{Locker: v.New()}, nil
		} else if v.Name == variant {
			return v.New(), nil
		}
	}
	return nil, fmt.Errorf("tas: no variant %q on this CPU; want one of %s", variant, strings.Join(Variants(), ", "))
}

// A timed is a textbook lock under the lockprofile tag.
type timed struct {
	timer holdtime.Timer
	sync.Locker
}

func (l *timed) Lock() {
	l.Locker.Lock()
	l.timer.Begin(false)
}

func (l *timed) Unlock() {
	l.timer.End(false)
	l.Locker.Unlock()
}
