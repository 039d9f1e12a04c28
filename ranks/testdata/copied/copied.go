// Package copied is wrong on purpose, for go vet to find.
package copied

import "github.com/lockstep/lockstep/ranks"

type solver struct{ comm ranks.Comm }

func (s solver) step() { s.comm.Barrier() }
