//go:build race

package race

import (
	"runtime"
	"unsafe" // the detector takes addresses
)

// Enabled says whether the race detector is built in.
const Enabled = true

// Read tells the detector that assembly reads b.
func Read(b []byte) { runtime.RaceReadRange(unsafe.Pointer(unsafe.SliceData(b)), len(b)) }

// Write tells the detector that assembly writes b.
func Write(b []byte) { runtime.RaceWriteRange(unsafe.Pointer(unsafe.SliceData(b)), len(b)) }

// A Key orders what was done [Elsewhere] before whoever acquires it.
type Key struct{ _ byte }

// Elsewhere calls touch as if it were still running on another goroutine. So the detector reports
// any later use of what it touches, by a goroutine that has not first acquired one of the keys.
func Elsewhere(touch func(), keys ...*Key) {
	touched := make(chan struct{})
	go func() {
		touch()
		for _, key := range keys {
			runtime.RaceReleaseMerge(unsafe.Pointer(key))
		}
		unseen(func() { close(touched) })
	}()
	unseen(func() { <-touched })
}

// unseen hides f's synchronisation from the detector.
func unseen(f func()) {
	runtime.RaceDisable()
	defer runtime.RaceEnable()
	f()
}

// Acquire orders the caller after all that has been done Elsewhere with this key.
func (k *Key) Acquire() { runtime.RaceAcquire(unsafe.Pointer(k)) }
