package ranks

import (
	"github.com/lockstep/lockstep/internal/comm"
	"github.com/lockstep/lockstep/internal/comm/kind"
	"github.com/lockstep/lockstep/internal/elem"
	"github.com/lockstep/lockstep/internal/engine"
	"github.com/lockstep/lockstep/internal/schedule"
)

// Barrier returns once every rank has called it. It orders every rank's earlier
// writes before every rank's later reads. It is MPI_Barrier.
func (c *Comm) Barrier() {
	if caller := c.core().ExpectWord(); c.takesWords() {
		c.core().Word(caller, comm.BareCode(kind.Barrier, comm.NoRoot), 0, nil)
	} else {
		c.barrier()
	}
}

func (c *Comm) barrier() {
	r := c.enter(kind.Barrier, nil, 0, nil, comm.NoRoot)
	defer r.Leave()
	c.core().Backend().Sync()
	r.Finish()
}

// Ibarrier starts a barrier, which is complete once every rank has started it. It
// orders every rank's writes before its start with every rank's reads after its
// completion. See [Request]. It is MPI_Ibarrier.
func (c *Comm) Ibarrier() Request {
	if c.startsWords() {
		return Request(c.core().StartWord(comm.BareCode(kind.Ibarrier, comm.NoRoot), nil, elem.View{}, elem.View{}))
	}
	r := c.enter(kind.Ibarrier, nil, 0, nil, comm.NoRoot)
	defer r.Leave()
	return Request(r.Start(schedule.Barrier, engine.Data{Type: elem.TypeOf[byte](), Root: schedule.Everyone}, nil))
}
