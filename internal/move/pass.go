package move

import (
	"github.com/klauspost/cpuid/v2"

	"github.com/lockstep/lockstep/internal/tuning/isa"
)

// From Zen 2 on, a core that reads a line which another has written takes it away. So staging
// that always has the same writer crosses twice: to be read, and back to be written. If its
// reader keeps it, and sends its own data in it, then it crosses only once for each use.

// PassesOn says that a rank should send in the staging that it has last read.
var PassesOn = isa.FromZen2(&cpuid.CPU)
