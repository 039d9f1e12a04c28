//go:build !linux

package pin

import "errors"

// Supported says whether this system can bind a thread to a CPU.
const Supported = false

type mask struct{}

func (*mask) narrow(int) error { return errors.ErrUnsupported }
func (*mask) restore()         {}
func threadCPUs() []int        { return everyCPU() }

// Offer lets any other thread that is waiting for this CPU have it, where it can.
func Offer() {}
