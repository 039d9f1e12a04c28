//go:build !linux

package pin

import "errors"

// Supported says whether this system can bind a thread to a CPU.
const Supported = false

type mask struct{}

func (*mask) narrow(int) error { return errors.ErrUnsupported }
func (*mask) restore()         {}
func threadCPUs() []int        { return everyCPU() }
