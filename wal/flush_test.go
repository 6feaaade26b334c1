package wal

import (
	"context"
	"errors"
	"math/rand/v2"
	"runtime"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/spinwright/spinwright/internal/test/testkit"
)

func TestFlushContextLeavesADiskThatHangs(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d := newDisk()
		l := mustOpenOn(t, d, Options{})
		durable := commit(t, l, "a")
		answers := make(chan struct{})
		d.before = func(call string) error {
			if call == "sync segment" {
				<-answers
			}
			return nil
		}
		before := runtime.NumGoroutine()
		for range 100 {
			ctx, cancel := context.WithTimeout(t.Context(), time.Second)
			if err := l.FlushContext(ctx, mustAppend(t, l, nil)); !errors.Is(err, context.DeadlineExceeded) || l.FlushContext(ctx, durable) != nil {
				t.Fatal(err)
			}
			cancel()
		}
		if left := runtime.NumGoroutine() - before; left > 10 {
			t.Errorf("%d goroutines are left", left)
		}
		close(answers)
		testkit.Must(t, l.FlushContext(t.Context(), mustAppend(t, l, nil)))
		if got := readAll(t, mustOpenOn(t, d.powerCut(rand.New(rand.NewPCG(1, 1))), tiny), 0); len(got) != 102 {
			t.Errorf("%d records after a power cut", len(got))
		}
		synctest.Wait()
		d.before = func(string) error { return errInjected }
		if err := l.FlushContext(t.Context(), mustAppend(t, l, nil)); !errors.Is(err, errInjected) {
			t.Errorf("from a disk that fails: %v", err)
		}
	})
}

func TestFlushContextFromManyAtOnce(t *testing.T) {
	l := mustOpenOn(t, newDisk(), Options{})
	testkit.Hammer(t, 6, 300, func(id int) {
		ctx := []context.Context{t.Context(), context.Background()}[id%3/2]
		if end := mustAppend(t, l, nil); l.FlushContext(ctx, end) != nil || l.Flushed() < end {
			t.Error("it returned too soon")
		}
	})
}

func TestTheMarkIsSyncedSoonAndOffTheFlushsPath(t *testing.T) {
	d := newDisk()
	l := mustOpenOn(t, d, Options{SegmentSize: 4096})
	commit(t, l, "the first of a segment")
	var calls []string
	d.before = func(call string) error { calls = append(calls, call); return nil }
	commit(t, l, "second")
	last := mustAppendRecord(t, l, []byte("last"))
	testkit.Must(t, l.Flush(last.End))
	if slices.Contains(calls, "sync control") || len(d.timers) != 1 {
		t.Fatalf("%d timers, and the flushes called %q", len(d.timers), calls)
	}
	d.passTime()
	for seed := range uint64(20) {
		after := d.powerCut(rand.New(rand.NewPCG(seed, 0)))
		after.names[segmentName(4096)].data[64+last.Start-4096+16] ^= 1
		if _, err := openOn(after, tiny); !errors.Is(err, ErrCorrupt) {
			t.Fatalf("a bad bit in the last record: %v", err)
		}
	}
}

func TestAFlushDoesNotWaitForTheMark(t *testing.T) {
	d := newDisk()
	l := mustOpenOn(t, d, Options{})
	commit(t, l, "a")
	syncing, flushed := make(chan struct{}), make(chan struct{})
	d.before = func(call string) error {
		if call != "sync control" {
			return nil
		}
		close(syncing)
		<-flushed
		return errInjected
	}
	var timer sync.WaitGroup
	timer.Go(d.passTime)
	<-syncing
	commit(t, l, "b")
	close(flushed)
	timer.Wait()
	if err := l.Flush(mustAppend(t, l, nil)); !errors.Is(err, errInjected) {
		t.Errorf("after the mark's sync has failed: %v", err)
	}
}
