//go:build !linux

package pin

import "errors"

// Supported says whether this system can bind a thread to a CPU.
const Supported = false

func cpusOf(int) []int     { return everyCPU() }
func confinedTo(int) bool  { return false }
func confine(...int) error { return errors.ErrUnsupported }
func threadID() int        { return callingThread }

// Process returns the CPUs of a thread that we never pin.
func Process() []int { return everyCPU() }

// Offer yields the CPU to another thread on Linux, and does nothing here.
func Offer() {}
