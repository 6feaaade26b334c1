package heat

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"runtime/pprof"
	"strings"
	"testing"
	"time"

	"github.com/google/pprof/profile"

	"github.com/spinwright/spinwright/internal/notice"
	"github.com/spinwright/spinwright/internal/test/fixture"
	"github.com/spinwright/spinwright/internal/test/testkit"
	"github.com/spinwright/spinwright/internal/try/locks"
)

const ours = "example.com/mill%2ev2.(*Mill[go.shape.struct { a/b.T }])."

// A mill is the module in testdata, and makes up profiles of it.
type mill struct {
	*locks.Program
	path  string         // of its file, in the profiles
	lines map[string]int // by their marks
	drift int            // of the lines in the profiles
}

func newMill(t *testing.T) *mill {
	dir := fixture.Unpack(t, "testdata/mill.txtar")
	p, err := locks.Load(t.Context(), locks.Config{Dir: dir, Env: append(os.Environ(), "GOFLAGS=", "GOWORK=off"), Relative: filepath.Base})
	testkit.Must(t, err)
	m := &mill{Program: p, path: filepath.ToSlash(filepath.Join(dir, "mill.go")), lines: map[string]int{}}
	source, err := os.ReadFile(m.path)
	testkit.Must(t, err)
	for i, line := range strings.Split(string(source), "\n") {
		if _, mark, ok := strings.Cut(line, "// at: "); ok {
			m.lines[mark] = i + 1
		}
	}
	return m
}

// profile takes stacks, the innermost first, and their seconds. A frame of the module is Method@mark.
func (m *mill) profile(kind string, stacks map[string]float64) *profile.Profile {
	p := &profile.Profile{SampleType: []*profile.ValueType{{Type: "samples", Unit: "count"}, {Type: kind, Unit: "nanoseconds"}}}
	for text, seconds := range stacks {
		s := &profile.Sample{Value: []int64{100_000, int64(seconds * 1e9)}}
		for frame := range strings.FieldsSeq(text) {
			line := profile.Line{Function: &profile.Function{Name: frame, Filename: "/go/src/other.go"}}
			if method, mark, isOurs := strings.Cut(frame, "@"); isOurs {
				line = profile.Line{Line: int64(m.lines[mark] + m.drift), Function: &profile.Function{Name: ours + method, Filename: m.path}}
				if method == "Grind" {
					line.Function.StartLine = int64(m.lines["grind"] + m.drift)
				}
			}
			location := &profile.Location{Line: []profile.Line{line}}
			s.Location, p.Location, p.Function = append(s.Location, location), append(p.Location, location), append(p.Function, line.Function)
		}
		p.Sample = append(p.Sample, s)
	}
	return p
}

func (m *mill) at(mark string) string { return fmt.Sprint("mill.go:", m.lines[mark]) }

func hotSpots(h Heat) map[string]Spot {
	hot := map[string]Spot{}
	for spot, part := range h {
		if part.Sum() >= Hot {
			hot[spot.Title()] = spot
		}
	}
	return hot
}

func TestMill(t *testing.T) {
	m := newMill(t)
	t.Run("each kind of spot", func(t *testing.T) { checkKinds(t, m) })
	t.Run("stalls", func(t *testing.T) { checkStalls(t, m) })
	t.Run("another revision", func(t *testing.T) { checkDrift(t, *m) })
	t.Run("another program", func(t *testing.T) {
		for stack, isOurs := range map[string]bool{"main.handle main.main": false, "other.org/x.F main.main": false, "main.main": true, "runtime.gcDrain": true, "Look@rlock main.handle": true} {
			if err := New(m.Program).AddForeign(m.profile("cpu", map[string]float64{stack: 1})); (err == nil) != isOurs {
				t.Errorf("%s: %v", stack, err)
			}
		}
	})
}

func checkKinds(t *testing.T, m *mill) {
	for stack, want := range map[string]struct {
		name string
		kind Kind
		cure notice.Kind
	}{
		"internal/sync.(*Mutex).lockSlow sync.(*Mutex).Lock Grind@lock": {"mill.Mill.mu", Lock, 0},
		"sync.(*RWMutex).RLock Look@rlock":                              {"mill.Mill.index", Lock, 0},
		"sync.(*Mutex).Lock log.(*Logger).output log.Print Grind@log":   {"log.(*Logger).output", Dependency, 0},
		"runtime.lock2 runtime.selectnbsend Work@select":                {"mill.Mill.in", Channel, 0},
		"count@add":                           {"mill.Mill.sacks", Atomic, notice.UseCounter},
		"Work@after-count":                    {"mill.Mill.sacks", Atomic, notice.UseCounter},
		"sync/atomic.(*Int32).Add Work@unref": {"mill.Mill.users", Atomic, notice.UseRCU},
		"Work@turn":                           {"mill.Mill.turns", Atomic, notice.UseCounter},
		"Work@cas":                            {"mill.Mill.weight", Atomic, notice.UseFloatCounter},
		"Work@ticket":                         {"mill.Mill.ticket", Atomic, notice.TakeInBatches},
		"sync/atomic.(*Int64).Add expvar.(*Int).Add Grind@log": {"expvar.(*Int).Add", Atomic, 0},
	} {
		e := New(m.Program)
		e.Add(m.profile("cpu", map[string]float64{stack: 1, "runtime.mallocgc Work@turn": 3}), time.Second)
		hot := hotSpots(e.Heat(false))
		spot, found := hot[want.name]
		if !found || len(hot) != 1 || spot.Kind != want.kind || want.cure != 0 && spot.Variable.Cure() != want.cure {
			t.Errorf("%s: %+v", stack, hot)
		} else if v := spot.Variable; v != nil && (v.Crowded != (v.Name == "mill.Mill.turns") || v.Crowded != (v.Struct == nil)) {
			t.Errorf("%s: %+v", stack, v)
		} else if v == nil && spot.Lock == nil && spot.Position != m.at("log") {
			t.Errorf("%s is placed at %s", stack, spot.Position)
		}
	}
}

func checkStalls(t *testing.T, m *mill) {
	const inParallel = " testing.(*B).RunParallel.func1"
	for name, c := range map[string]struct {
		onAll, onOne [2]float64 // in the lock, and elsewhere
		hot          bool
	}{
		"readers share a line, and all else slows too": {[2]float64{1, 0.5}, [2]float64{0.08, 0.03}, true},
		"each goroutine has its own lock":              {[2]float64{0.8, 0.2}, [2]float64{0.75, 0.25}, false},
		"two threads of one core":                      {[2]float64{0.8, 0.2}, [2]float64{0.42, 0.08}, false},
		"a few samples by chance":                      {[2]float64{0.05, 0.95}, [2]float64{0, 1}, false},
	} {
		of := func(seconds [2]float64) *profile.Profile {
			return m.profile("cpu", map[string]float64{"sync.(*RWMutex).RLock Look@rlock" + inParallel: seconds[0], "main.f" + inParallel: seconds[1], "main.setUp testing.(*B).runN": 100})
		}
		e := New(m.Program)
		e.Add(of(c.onAll), time.Second)
		e.AddPair(Run{CPU: of(c.onAll), Iterations: 100}, Run{CPU: of([2]float64{3 * c.onOne[0], 3 * c.onOne[1]}), Iterations: 300})
		if spot, hot := hotSpots(e.Heat(true))["mill.Mill.index"]; hot != c.hot || hot && !e.IsReadMostly(spot.Lock) {
			t.Errorf("%s: %v", name, e.Heat(true))
		}
	}
	// Without RunParallel, more time outside the lock is more work only if the benchmark counts its CPUs.
	for _, countsCPUs := range []bool{false, true} {
		of := func(inLock, elsewhere float64) Run {
			return Run{CPU: m.profile("cpu", map[string]float64{"sync.(*RWMutex).RLock Look@rlock": inLock, "main.f": elsewhere}), Iterations: 1}
		}
		e := New(m.Program)
		e.CountsCPUs = countsCPUs
		e.Add(of(7, 4).CPU, time.Second)
		e.AddPair(of(7, 4), of(2, 2))
		if hot := len(hotSpots(e.Heat(true))) > 0; hot == countsCPUs && runtime.GOMAXPROCS(0) > 1 {
			t.Errorf("hot: %v, and it counts its CPUs: %v", hot, countsCPUs)
		}
	}
	// Spinning proves itself, even where one CPU spends as much time in the lock, and nobody sleeps.
	e := New(m.Program)
	e.Add(m.profile("cpu", map[string]float64{"internal/sync.(*Mutex).lockSlow sync.(*Mutex).Lock Grind@lock": 0.1, "sync.(*Mutex).Lock Grind@lock": 0.9}), time.Second)
	if len(hotSpots(e.Heat(true))) != 1 {
		t.Error(e.Heat(true))
	}
}

func checkDrift(t *testing.T, m mill) {
	m.path, m.drift = "example.com/mill.v2@v2.0.1/old_name.go", -2 // at which the other lock is taken
	e := New(m.Program)
	testkit.Must(t, e.AddForeign(m.profile("delay", map[string]float64{"sync.(*Mutex).Unlock Grind@unlock": 6, "sync.(*RWMutex).Unlock Gone@log": 2})))
	testkit.Must(t, e.AddForeign(m.profile("delay", map[string]float64{"sync.(*Mutex).Lock Grind@lock": 6, "sync.(*RWMutex).RLock Look@rlock": 2})))
	testkit.Must(t, e.AddForeign(m.profile("cpu", map[string]float64{"log.Print Grind@log": 1})))
	hot := hotSpots(e.Heat(false))
	if len(hot) != 2 || hot["mill.Mill.mu"].Lock == nil || hot["mill.Mill.index"].Lock == nil {
		t.Fatalf("%+v", hot)
	}
	if hold := e.HoldOf(hot["mill.Mill.mu"].Lock); hold.Position != m.at("lock") || hold.Busiest != m.at("log") {
		t.Errorf("%+v", hold)
	}
	if functions, part := e.Unplaced(); len(functions) != 1 || functions[0] != ours+"Gone" || part != 0.25 {
		t.Errorf("%v have %v", functions, part)
	}
}

func TestWrongFiles(t *testing.T) {
	written := func(name string, debug int) []byte {
		var out bytes.Buffer
		testkit.Must(t, pprof.Lookup(name).WriteTo(&out, debug))
		return out.Bytes()
	}
	var bomb bytes.Buffer
	packer, _ := gzip.NewWriterLevel(&bomb, gzip.BestSpeed)
	_, err := packer.Write(make([]byte, MaxSize+1))
	testkit.Must(t, errors.Join(err, packer.Close()))
	mutexes := written("mutex", 0)
	for want, data := range map[string][]byte{
		"it has alloc_objects/count": written("heap", 0), "it has goroutine/count": written("goroutine", 0), "without ?debug=": written("mutex", 1),
		"limit of 64 MiB": bomb.Bytes(), "cut short": mutexes[:len(mutexes)/2], "it is empty": nil,
	} {
		_, err := read(bytes.NewReader(data))
		testkit.ErrorHas(t, err, want)
	}
	_, err = read(bytes.NewReader(mutexes))
	testkit.Must(t, err)
}

func FuzzRead(f *testing.F) {
	var seed bytes.Buffer
	testkit.Must(f, pprof.Lookup("block").WriteTo(&seed, 0))
	f.Add(seed.Bytes())
	f.Fuzz(func(t *testing.T, data []byte) {
		if p, err := read(bytes.NewReader(data)); err == nil {
			e := New(new(locks.Program))
			if e.AddForeign(p) == nil && len(e.Heat(false)) > len(p.Sample) {
				t.Error("more spots than samples")
			}
		}
	})
}
