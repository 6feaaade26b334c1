package hunt

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"time"

	"github.com/spinwright/spinwright/internal/gate/gobuild"
	"github.com/spinwright/spinwright/internal/try/carry/watch"
	"github.com/spinwright/spinwright/internal/wait/deadlock"
	"github.com/spinwright/spinwright/internal/wait/lockdebug"
)

// A launch is what one process is to do.
type launch struct {
	count int
	skip  []string
	limit time.Duration
	seed  *uint64 // nil if it is not shaken
}

// An ending is how a process ended.
type ending int

const (
	finished ending = iota
	crashed         // it exited before its tests were over
	hung            // it was killed, since a test is stuck
	timedOut        // it was killed, though its tests may only be slow
)

// A process is what came of a launch.
type process struct {
	*transcript
	verdict
	pkg    string
	logs   [][]deadlock.Event // its own, and its children's
	status error
	took   time.Duration
}

// These say how long to wait for what the runtime has not proved.
const (
	// leastPatience is for a hold to be handed over, or where nothing moves, for a test to go on. Goroutines do those at once, or by a timer.
	leastPatience = time.Second
	// mostPatience is for a test that waits with goroutines that are stuck, while others move.
	mostPatience = 15 * time.Second
	// stillness is for a test that waits with no lock to explain it. Nothing may have moved for this long, or for half of the time.
	stillness = 10 * time.Second
)

// A verdict is what a process's scenes have shown so far. It is given the time, and so can be tested with none passing.
type verdict struct {
	judge    func(s *deadlock.Scene, still bool) []deadlock.Finding
	scene    *deadlock.Scene // the latest, or nil
	findings []deadlock.Finding
	ending   ending

	seenAt time.Time
	since  map[string]time.Time // for each finding, by its key
}

// see takes the next scene, and the time of the tests' last output. It reports whether a test is stuck.
func (v *verdict) see(s *deadlock.Scene, now, heardAt time.Time) bool {
	v.scene, v.seenAt, v.findings = s, now, v.judge(s, false)
	since, isStuck := map[string]time.Time{}, false
	for _, f := range v.findings {
		if since[f.Key()] = v.since[f.Key()]; since[f.Key()].IsZero() {
			since[f.Key()] = now
		}
		age := now.Sub(since[f.Key()])
		isStuck = isStuck || f.Hopeless && (s.IsQuiet() || age >= leastPatience) ||
			f.Hangs && (s.IsStill(leastPatience) && now.Sub(heardAt) >= leastPatience || min(age, now.Sub(heardAt)) >= mostPatience)
	}
	if v.since = since; isStuck {
		v.ending = hung
	}
	return isStuck
}

// end comes when the process has ended by itself. If it was still by then, a goroutine that holds
// a lock was never going to go on. One that only waits for a global channel may be meant to.
func (v *verdict) end() {
	const least = 300 * time.Millisecond // watch.End waits longer, if a lock is held
	if v.ending = finished; v.scene.IsStill(least) {
		v.addIfStill(func(f deadlock.Finding) bool { return len(f.Parts[0].Holds) > 0 })
	}
}

// addIfStill adds those that follow from stillness, and are wanted. They come in place of any that they include.
func (v *verdict) addIfStill(wanted func(deadlock.Finding) bool) {
	more := slices.DeleteFunc(v.judge(v.scene, true), func(f deadlock.Finding) bool { return !wanted(f) })
	included := map[uint64]bool{}
	for _, f := range more {
		for _, p := range f.Parts {
			included[p.Goroutine] = true
		}
	}
	v.findings = append(slices.DeleteFunc(v.findings, func(f deadlock.Finding) bool { return included[f.Parts[0].Goroutine] }), more...)
}

// timeIsUp comes instead of a scene that shows a test stuck.
func (v *verdict) timeIsUp(limit time.Duration) {
	if v.scene != nil && v.scene.IsStill(max(leastPatience, min(limit/2, stillness))) {
		v.addIfStill(func(f deadlock.Finding) bool { return f.Hangs })
	}
	v.ending = timedOut
	if slices.ContainsFunc(v.firm(), func(f deadlock.Finding) bool { return f.Hangs }) {
		v.ending = hung
	}
}

// firm returns the findings, but for those of a busy scene that have not had time to be refuted.
func (v *verdict) firm() []deadlock.Finding {
	return slices.DeleteFunc(slices.Clone(v.findings), func(f deadlock.Finding) bool {
		isSettled := v.scene.Over || v.ending == hung && v.scene.IsQuiet()
		return !isSettled && !f.Proved && !f.Hopeless && v.seenAt.Sub(v.since[f.Key()]) < leastPatience
	})
}

var errKilled = errors.New("killed")

// run returns an error only if the tests cannot be run or watched.
func (h *hunt) run(ctx context.Context, t *target, l launch) (*process, error) {
	dir := h.builder.Scratch()
	logs, scenes := filepath.Join(dir, "logs"), sceneFile{path: filepath.Join(dir, "scene")}
	if err := os.MkdirAll(logs, 0o700); err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	// The process's own timeout is only for one that outlives probe.
	r := gobuild.TestRun{Count: l.count, Also: h.End, Skip: l.skip, Timeout: l.limit + time.Minute}
	r.Env = []string{lockdebug.LogVariable + "=" + logs, watch.SceneVariable + "=" + scenes.path}
	if l.seed != nil {
		r.Env = append(r.Env, fmt.Sprint(watch.SeedVariable, "=", *l.seed))
	}
	p := &process{pkg: t.Path, verdict: verdict{judge: h.judge}}
	p.transcript = newTranscript(h.End, func(test string) { h.Progress(test, time.Since(h.began)) })

	running, kill := context.WithCancelCause(ctx)
	defer kill(nil)
	began, exit := time.Now(), make(chan error, 1)
	go func() { exit <- h.builder.RunTests(running, t.Package, r, p.transcript) }()
	const pollGap = 20 * time.Millisecond // a fifth of that between scenes
	for polls, over := time.Tick(pollGap), false; !over; {
		select {
		case p.status = <-exit:
			over = true
		case <-polls:
		}
		if p.ending != finished {
			continue
		}
		if s := scenes.next(); s != nil && p.see(s, time.Now(), p.heardAt()) {
			kill(errKilled)
		} else if !over && time.Since(began) > l.limit {
			p.timeIsUp(h.limit())
			kill(errKilled)
		}
	}
	p.took = time.Since(began)
	_, hasExited := errors.AsType[*exec.ExitError](p.status)
	switch {
	case p.status != nil && running.Err() != nil:
		p.status = nil
	case p.status != nil && !hasExited:
		return nil, fmt.Errorf("running the tests of %s: %w", t.Path, p.status)
	case p.ending != hung && p.scene != nil && p.scene.Over:
		p.end()
	case p.ending == finished && len(p.started) > 0:
		p.ending = crashed
	}
	var err error
	p.logs, err = readLogs(logs)
	return p, err
}

// A sceneFile is the one that package watch writes again and again.
type sceneFile struct {
	path string
	last os.FileInfo
}

// next returns nil if there is no new scene.
func (f *sceneFile) next() *deadlock.Scene {
	info, err := os.Stat(f.path)
	if err != nil || f.last != nil && os.SameFile(info, f.last) && info.ModTime().Equal(f.last.ModTime()) {
		return nil
	}
	s := new(deadlock.Scene)
	if text, err := os.ReadFile(f.path); err != nil || json.Unmarshal(text, s) != nil {
		return nil
	}
	f.last = info
	return s
}

// readLogs allows for a last line that is unfinished, in a process that was killed.
func readLogs(dir string) (logs [][]deadlock.Event, _ error) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	for _, entry := range entries {
		file, err := os.Open(filepath.Join(dir, entry.Name()))
		if err != nil {
			return nil, err
		}
		var log []deadlock.Event
		for events := json.NewDecoder(file); err == nil; {
			var e deadlock.Event
			if err = events.Decode(&e); err == nil {
				log = append(log, e)
			}
		}
		if file.Close(); !errors.Is(err, io.EOF) && !errors.Is(err, io.ErrUnexpectedEOF) {
			return nil, fmt.Errorf("reading the log of a test: %w", err)
		}
		logs = append(logs, log)
	}
	return logs, nil
}

func (p *process) isActive() bool {
	return p.scene != nil && p.scene.HasMoved || slices.ContainsFunc(p.logs, func(log []deadlock.Event) bool { return len(log) > 0 })
}

// culprits returns the tests that kept the others from running.
func (p *process) culprits() (names []string) {
	if p.ending != hung && p.ending != crashed {
		return nil
	}
	for _, f := range p.findings {
		if f.Hangs && p.ending == hung && slices.Contains(p.running(), f.Test) && !slices.Contains(names, f.Test) {
			names = append(names, f.Test)
		}
	}
	if p.ending == crashed && p.failed[p.last] { // as one that panics does
		return []string{p.last}
	} else if len(names) == 0 {
		return p.running()
	}
	return names
}

// failures gives each test that failed, and what it said. One with no name stands for the process.
func (p *process) failures() iter.Seq2[string, string] {
	return func(yield func(string, string) bool) {
		names := slices.DeleteFunc(slices.Clone(p.order), func(name string) bool { return !p.failed[name] })
		if p.ending == crashed {
			names = slices.Compact(append(names, p.culprits()...))
		}
		if len(names) == 0 && p.status != nil && !p.oursFailed {
			names = []string{""}
		}
		for _, name := range names {
			if !yield(name, p.excerpt(name)) {
				return
			}
		}
	}
}
