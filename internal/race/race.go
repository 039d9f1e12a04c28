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
