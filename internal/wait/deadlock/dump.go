package deadlock

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// A Goroutine is one in the runtime's dump.
type Goroutine struct {
	ID, Parent uint64
	State      string // the runtime's word, such as "chan send"
	Leaked     bool   // the garbage collector has proved that nothing can wake it
	Durable    bool   // only a goroutine of its synctest bubble can
	Stack      []Frame
	Started    Frame
}

var (
	heading = regexp.MustCompile(`^goroutine (\d+) [^\[]*\[([^\],(]*)([^\],]*)`)
	creator = regexp.MustCompile(`^created by (\S+)(?: in goroutine (\d+))?`)
)

// ParseDump reads what runtime.Stack writes. It passes over what it does not know.
func ParseDump(dump string) (all []*Goroutine) {
	var g *Goroutine
	var call string
	for line := range strings.Lines(dump) {
		line = strings.TrimSuffix(line, "\n")
		place, isPlace := strings.CutPrefix(line, "\t")
		switch {
		case strings.HasPrefix(line, "goroutine "):
			if g = parseHeading(line); g != nil {
				all = append(all, g)
			}
		case strings.HasPrefix(line, "[originating from"): // the stacks of its ancestors follow
			g = nil
		case !isPlace:
			call = line
		case g == nil:
		case strings.HasPrefix(call, "created by "):
			if m := creator.FindStringSubmatch(call); m != nil {
				g.Started = frameAt(m[1], place)
				g.Parent, _ = strconv.ParseUint(m[2], 10, 64) // 0 if there is none
			}
		default:
			g.Stack = append(g.Stack, frameAt(call[:max(0, strings.LastIndexByte(call, '('))], place))
		}
	}
	return all
}

func parseHeading(line string) *Goroutine {
	m := heading.FindStringSubmatch(line)
	if m == nil {
		return nil
	}
	id, _ := strconv.ParseUint(m[1], 10, 64) // digits
	state, _, _ := strings.Cut(m[2], " labels:")
	return &Goroutine{ID: id, State: strings.TrimSpace(state), Leaked: strings.Contains(m[3], "(leaked)"), Durable: strings.Contains(m[3], "(durable)")}
}

// frameAt reads a place such as "/src/main.go:12 +0x1d".
func frameAt(function, place string) Frame {
	colon := strings.LastIndexByte(place, ':')
	digits, _, _ := strings.Cut(place[colon+1:], " ")
	line, _ := strconv.Atoi(digits) // 0 if it is cut short
	return Frame{function, place[:max(0, colon)], line}
}

func (g *Goroutine) calls(prefix string) bool {
	return slices.ContainsFunc(g.Stack, func(f Frame) bool { return strings.HasPrefix(f.Function, prefix) })
}

// waits goes by the dump alone, in which a lock of ours is like any other.
func (g *Goroutine) waits() Wait {
	switch g.State {
	case "chan send":
		return Send
	case "chan receive":
		return Receive
	case "select":
		return Select
	case "sync.Cond.Wait":
		return Cond
	case "sync.WaitGroup.Wait":
		return WaitGroup
	case "sync.Mutex.Lock", "sync.RWMutex.Lock", "sync.RWMutex.RLock":
		if i := slices.IndexFunc(g.Stack, func(f Frame) bool { return !strings.Contains(f.Function, "Mutex") }); i >= 0 && g.Stack[i].Function == "sync.(*Once).doSlow" {
			return Once
		}
		return Unwatched
	}
	return Busy
}

// isTest reports whether the tests cannot end before the goroutine does.
func (g *Goroutine) isTest() bool {
	return g.calls("testing.tRunner") || g.calls("testing.fRunner") || g.ID == 1
}

// isHarness reports whether it waits inside package testing, for another test.
func (g *Goroutine) isHarness() bool {
	i := slices.IndexFunc(g.Stack, func(f Frame) bool {
		return !strings.HasPrefix(f.Function, "runtime.") && !strings.HasPrefix(f.Function, "internal/")
	})
	return i < 0 || strings.HasPrefix(g.Stack[i].Function, "testing.") || strings.HasPrefix(g.Stack[i].Function, "testing/synctest.")
}

// isActive reports whether the goroutine will go on without the help of another, or of a timer's channel.
// Those that wait for a signal, a connection or an example's output do not count: in a test, those come from within.
func (g *Goroutine) isActive() bool {
	return g.waits() == Busy && !g.Durable && g.State != "coroutine" &&
		!g.calls("os/signal.") && !g.calls("internal/poll.(*FD).Accept") && !g.calls("testing.runExample.func")
}
