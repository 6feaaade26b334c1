package deadlock

import (
	"fmt"
	"reflect"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
)

const sample = `goroutine 7 gp=0xc0 m=nil [chan receive (nil chan) (leaked), 3 minutes, locked to thread]:
example.com/m.(*T[...]).Get({0x1, 0x2}, ...)
	C:/my files/m.go:12 +0x1d
...5 frames elided...
example.com/m.F(...)
	/m.go:2000003
created by example.com/m.Start in goroutine 1
	/m.go:4 +0x2
[originating from goroutine 1]:
main.main(...)
	/main.go:1 +0x1

goroutine 8 [sleep (durable), synctest bubble 1]:

goroutine 9 [select labels:{"a": "b"}]:
`

func TestParseDump(t *testing.T) {
	want := []*Goroutine{
		{
			ID: 7, Parent: 1, State: "chan receive", Leaked: true, Started: Frame{"example.com/m.Start", "/m.go", 4},
			Stack: []Frame{{"example.com/m.(*T[...]).Get", "C:/my files/m.go", 12}, {"example.com/m.F", "/m.go", 2000003}},
		},
		{ID: 8, State: "sleep", Durable: true},
		{ID: 9, State: "select"},
	}
	for i, g := range ParseDump(sample) {
		if !reflect.DeepEqual(g, want[i]) {
			t.Errorf("got %+v, want %+v", g, want[i])
		}
	}
}

// The runtime's words for its waits are no promise, so this shows when a release changes them.
func TestThisRuntimesWaitsAreKnown(t *testing.T) {
	var lock, condLock sync.Mutex
	var rw sync.RWMutex
	var once sync.Once
	var group, all sync.WaitGroup
	cond, end, full, began, over := sync.NewCond(&condLock), make(chan bool), make(chan bool), make(chan bool), false
	lock.Lock()
	rw.Lock()
	group.Add(1)
	all.Go(func() { once.Do(func() { close(began); <-end }) })
	<-began
	all.Go(func() { once.Do(nil) })
	all.Go(func() { full <- true })
	all.Go(func() {
		select {
		case <-end:
		case <-t.Context().Done():
		}
	})
	all.Go(group.Wait)
	all.Go(lock.Lock)
	all.Go(rw.RLock)
	all.Go(func() {
		for condLock.Lock(); !over; {
			cond.Wait()
		}
	})
	want := []Wait{Cond, Once, Receive, Select, Send, Unwatched, Unwatched, WaitGroup}
	for buf := make([]byte, 1<<20); ; runtime.Gosched() {
		var got []Wait
		isReady := true
		for _, g := range ParseDump(string(buf[:runtime.Stack(buf, true)])) {
			if g.Started.Function == "sync.(*WaitGroup).Go" {
				got, isReady = append(got, g.waits()), isReady && !strings.HasPrefix(g.State, "runn") && g.State != "preempted" && !strings.HasPrefix(g.State, "GC")
			}
		}
		if slices.Sort(got); isReady {
			if !slices.Equal(got, want) {
				t.Errorf("got %q", got)
			}
			break
		}
	}
	condLock.Lock()
	over = true
	condLock.Unlock()
	cond.Signal()
	close(end)
	<-full
	lock.Unlock()
	rw.Unlock()
	group.Done()
	all.Wait()
}

// stage makes a scene. Each goroutine is "ID<PARENT STATE: HOLDS>WANTS", and a small letter is a read lock.
// Those below 10 are tests, and one whose state is "ended" is not in the dump.
func stage(goroutines string) *Scene {
	s := &Scene{Dump: "goroutine 99 [running]:\n\n"}
	for g := range strings.SplitSeq(goroutines, "; ") {
		ids, rest, _ := strings.Cut(g, " ")
		name, parent, _ := strings.Cut(ids, "<")
		state, locks, _ := strings.Cut(rest, ": ")
		holds, wants, _ := strings.Cut(locks, ">")
		id, _ := strconv.ParseUint(name, 10, 64)
		access := func(letter rune, line int) Access {
			lock := strings.ToUpper(string(letter))
			return Access{Goroutine: id, Lock: uint64(lock[0]), Name: lock, Shared: lock != string(letter), Stack: []Frame{{"m.f" + name, "m.go", line}}}
		}
		for _, letter := range holds {
			s.Holds = append(s.Holds, access(letter, 1))
		}
		for _, letter := range strings.TrimSuffix(wants, "?") {
			s.Wants = append(s.Wants, access(letter, 2))
			s.Wants[len(s.Wants)-1].Cancellable = strings.HasSuffix(wants, "?")
		}
		if state == "ended" {
			continue
		}
		s.Dump += fmt.Sprintf("goroutine %d [%s]:\nm.f%[1]d()\n\tm.go:2\n", id, strings.Replace(state, "lock", "sync.Mutex.Lock", 1))
		if id < 10 {
			s.Dump += "m.TestIt()\n\tm_test.go:1\ntesting.tRunner()\n\ttesting.go:1\n"
		}
		s.Dump += fmt.Sprintf("created by m.f%s in goroutine %[1]s\n\tm.go:3\n\n", parent)
	}
	return s
}

// summary has the goroutines of each finding.
func summary(findings []Finding) string {
	var all []string
	for _, f := range findings {
		var words []string
		for _, p := range f.Parts {
			words = append(words, fmt.Sprint(p.Goroutine))
		}
		if f.Idle {
			words = append(words, "idle")
		}
		if f.Hangs {
			words = append(words, "hangs", f.Test)
		}
		all = append(all, strings.Join(words, " "))
	}
	return strings.Join(all, "; ")
}

func TestJudge(t *testing.T) {
	for _, c := range []struct{ why, scene, want string }{
		{"a cycle", "11 lock: A>B; 12 lock: B>A; 13 lock: >A", "11 12 13"},
		{"two cycles of one family", "11<5 lock: A>B; 12<5 lock: B>A; 13<5 lock: C>C", "11 12; 13"},
		{"a chain that ends at a sleeper", "11 lock: A>B; 12 lock: B>C; 13 sleep: C", ""},
		{"a wait that can be cancelled", "11 lock: A>B; 12 select: B>A?", ""},
		{"a waiter that is awake", "11 lock: A>B; 12 runnable: B>A", ""},
		{"readers", "11 lock: a>b; 12 lock: b>a", ""},
		{"a writer between two reads", "11 lock: a>a; 12 lock: >A", "11 12"},
		{"a reader behind a writer that will get in", "12 sleep: a; 13 lock: >A; 14 lock: >a", ""},
		{"a holder that has ended", "11 ended: A; 12 lock: >A", "11 12"},
		{"with no waiter", "11 ended: A", "11"},
		{"it has started a helper", "11 ended: A; 12<11 sleep: ; 13 lock: >A", ""},
		{"which is the waiter", "11 ended: A; 12<11 lock: >A", "11 12"},
		{"a semaphore", "5 lock: A>A; 12<5 sleep: ", ""},
		{"a holder on a channel that may be fed", "11 chan send: A; 12 lock: >A", ""},
		{"and on one that never is", "11 chan send (leaked): A; 12 lock: >A", "11 12"},
		{"idle workers", "11<5 chan receive (leaked): ; 12<5 select (leaked): ", "11 idle; 12 idle"},
		{"for which another waits", "11<5 chan receive (leaked): ; 12<5 sync.WaitGroup.Wait (leaked): ", "12 11"},
		{"a test and its child, and an earlier test's", "5 chan receive (leaked): ; 11<5 chan send (leaked): ; 12<4 select (leaked): ", "5 11 hangs TestIt; 12 idle"},
		{"a test that waits for a cycle", "5 select: ; 11<5 lock: A>B; 12<5 lock: B>A", "11 12 hangs TestIt"},
		{"and one that is busy", "5 sleep: ; 11<5 lock: A>B; 12<5 lock: B>A", "11 12"},
		{"the one that looked", "99 ended: A", ""},
	} {
		if got := summary(Judge{}.Findings(stage(c.scene))); got != c.want {
			t.Errorf("%s: got %q, want %q", c.why, got, c.want)
		}
	}
}

func TestWhatTheJudgeIsTold(t *testing.T) {
	const lost, global = "11 ended: A; 12 lock: >A", "5 sync.WaitGroup.Wait: A; 11<5 lock: >A"
	cut, timed := stage(lost), stage(lost)
	cut.Truncated, timed.Timers = true, []uint64{11}
	lenient := Judge{HandedOver: func(Access) bool { return true }}
	if got := summary(slices.Concat(Judge{}.Findings(cut), Judge{}.Findings(timed), lenient.Findings(stage(lost)), Judge{}.Findings(stage(global)))); got != "" {
		t.Errorf("nothing is sure, yet got %q", got)
	}
	if got := summary(Judge{Still: true}.Findings(stage(global))); got != "5 11 hangs TestIt" {
		t.Errorf("got %q", got)
	}
}

func TestOneFaultHasOneKey(t *testing.T) {
	key := func(scene string) string { return Judge{}.Findings(stage(scene))[0].Key() }
	cycle := key("11 lock: A>B; 12 lock: B>A")
	if cycle != key("11 lock: GA>B; 12 lock: B>A; 13 lock: H>G; 14 lock: >H") || key("11 ended: A") != key("11 ended: A; 12 lock: B>A") {
		t.Error("those who queue behind a fault change its key")
	}
	if cycle == key("11 lock: A>C; 12 lock: C>A") {
		t.Error("other locks on the same lines have the same key")
	}
}

func TestSentences(t *testing.T) {
	for scene, want := range map[string]string{
		"11 lock: a>A":             "A goroutine locks a lock that it has read-locked: A at m.go:1, and again at m.go:2.",
		"11 ended: A; 12 lock: >a": "A hold is never released: f11 locked A at m.go:1, and its goroutine has ended; f12 waits to read-lock A at m.go:2.",
		"11 sync.Cond.Wait (leaked): A; 12 lock: >A": "2 goroutines can never go on: " +
			"f11 locked A at m.go:1 and waits on a Cond at m.go:2; f12 waits for A at m.go:2.",
	} {
		if got := (Judge{}).Findings(stage(scene))[0].Text(""); !strings.HasPrefix(got, want+"\nCertainty: stuck") {
			t.Errorf("%s:\n%s", scene, got)
		}
	}
}

func FuzzDump(f *testing.F) {
	f.Add(sample)
	f.Add(stage("5<11 chan receive (leaked): ; 11<5 chan send (leaked): ").Dump)
	f.Fuzz(func(t *testing.T, dump string) {
		for _, g := range ParseDump(dump) {
			for _, frame := range g.Stack {
				if !strings.Contains(dump, frame.Function) || !strings.Contains(dump, "\t"+frame.File) {
					t.Errorf("goroutine %d has %+v", g.ID, frame)
				}
			}
		}
		for _, finding := range (Judge{Still: true}).Findings(&Scene{Dump: dump}) {
			if finding.Key() == "" || !strings.Contains(finding.Text(""), "never go on") {
				t.Errorf("%+v", finding)
			}
		}
	})
}
