//go:build !race

package race

// Enabled says whether the race detector is built in.
const Enabled = false

// Read tells the detector that assembly reads b.
func Read([]byte) {}

// Write tells the detector that assembly writes b.
func Write([]byte) {}

// Elsewhere does nothing, and does not call touch.
func Elsewhere(func(), ...*Key) {}

// Acquire does nothing.
func (*Key) Acquire() {}

// A Key takes no memory.
type Key struct{}
