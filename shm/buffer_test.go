package shm

import (
	"errors"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"
)

func TestACopyOfABufferIsTheSameHandle(t *testing.T) {
	releases := 0
	first := newBuffer[byte](mapping{pages: make([]byte, 1), release: func() error { releases++; return nil }}, 1)
	second, err := first.Share()
	if err != nil {
		t.Fatal(err)
	}
	copyOfFirst, copyOfSecond := *first, *second
	if err := errors.Join(copyOfFirst.Close(), first.Close()); err != nil || releases != 0 || first.Slice() != nil {
		t.Fatalf("closing one handle and its copy: %d releases, %v", releases, err)
	}
	if err := errors.Join(second.Close(), copyOfSecond.Close()); err != nil || releases != 1 {
		t.Errorf("closing the last handle and its copy: %d releases, %v", releases, err)
	}
	if _, err := copyOfSecond.Share(); !errors.Is(err, ErrClosed) || copyOfSecond.Slice() != nil {
		t.Errorf("the copy of a closed handle is open: %v", err)
	}
}

func TestSyncNeverFlushesUnmappedPages(t *testing.T) {
	for range 200 {
		var released atomic.Bool
		flushing := make(chan struct{})
		announce := sync.OnceFunc(func() { close(flushing) })
		flush := func() error {
			announce()
			runtime.Gosched() // gives Close its chance
			if released.Load() {
				return errors.New("the pages are gone")
			}
			return nil
		}
		b := newBuffer[byte](mapping{flush: flush, release: func() error { released.Store(true); return nil }}, 0)
		failure := make(chan error)
		go func() {
			var err error
			for err == nil {
				err = b.Sync()
			}
			failure <- err
		}()
		<-flushing
		if err := b.Close(); err != nil || !released.Load() {
			t.Fatalf("Close left the pages mapped: %v", err)
		}
		if err := <-failure; !errors.Is(err, ErrClosed) {
			t.Fatalf("Sync beside Close gave %v", err)
		}
	}
}
