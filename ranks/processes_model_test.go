package ranks_test

import (
	"testing"

	"github.com/lockstep/lockstep/internal/elem/race"
	"github.com/lockstep/lockstep/ranks"
)

// playPrograms plays so many random programs.
func (p process) playPrograms(count, steps int) {
	for i := range count {
		p.run(program{seed: uint64(1000*p.Size() + 100*p.count + i), steps: steps, processOf: p.of}.run)
	}
}

// injectFaults injects so many into random programs.
func (p process) injectFaults(count int) {
	for i := range count {
		seed := uint64(1000*p.Size() + i)
		if err := inject(p, seed); err != nil {
			p.t.Errorf("seed %d, process %d of %d: %v", seed, p.number, p.count, err)
		}
	}
}

func TestRandomProgramsInSeveralProcessesEqualTheSerialModel(t *testing.T) {
	defer leavesNothing(t)()
	programs := 3
	if testing.Short() || race.Enabled {
		programs = 1
	}
	for i, l := range []launch{{1, 3, true}, {2, 2, true}, {2, 5, false}, {2, 7, true}, {3, 7, true}, {3, 12, false}, {5, 13, true}, {7, 7, true}, {19, 23, true}} {
		opts := []ranks.Option{ranks.Impatient, ranks.WithSynchronousSends()}[:1+i%2]
		if l.tiny {
			opts = append(opts, ranks.Tiny)
		}
		inProcesses(t, l.processes, l.ranks, func(p process) { p.playPrograms(programs, 40+400/l.ranks) }, opts...)
	}
}

func TestSoakInSeveralProcesses(t *testing.T) {
	defer leavesNothing(t)()
	for _, l := range unequal {
		inProcesses(t, l.processes, l.ranks, func(p process) { p.injectFaults(*soak / 10) }, ranks.Tiny, ranks.Impatient)
	}
}

// In these launches the processes differ in size.
var unequal = []launch{{2, 5, true}, {3, 7, false}, {5, 8, true}}
