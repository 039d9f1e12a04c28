// Package cluster makes a program ask for the system's loader, which an emulator lacks.
//go:build !emulated

package ranks_test

import (
	"context"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/lockstep/lockstep/cluster"
	"github.com/lockstep/lockstep/internal/testkit/mpitest"
	"github.com/lockstep/lockstep/ranks"
)

// launchVariable tells a test binary that a launcher has started it, and with what.
const launchVariable = "LOCKSTEP_TEST_LAUNCH"

// underMPIs calls f in the processes of each launch, under each MPI that there is, over each
// transport. To do so it has the launcher run the calling test again.
func underMPIs(t *testing.T, f func(process), launches ...launch) {
	var l launch
	if _, err := fmt.Sscan(os.Getenv(launchVariable), &l.processes, &l.ranks, &l.tiny); err == nil {
		l.play(t, f)
		return
	}
	test := t.Name()
	for _, m := range mpitest.MPIs(t) {
		for _, over := range []mpitest.Transport{mpitest.SharedMemory, mpitest.TCP} {
			for _, l := range launches {
				t.Run(fmt.Sprintf("%s/%v/processes=%d", m.Name, over, l.processes), func(t *testing.T) {
					ctx, cancel := context.WithTimeout(t.Context(), 3*time.Minute)
					defer cancel()
					env := []string{fmt.Sprint(launchVariable, "=", l.processes, l.ranks, l.tiny)}
					// Their own time limit comes first, so that processes which hang print their stacks.
					args := []string{"-test.run=^" + test + "$", "-test.timeout=170s", fmt.Sprint("-soak=", *soak)}
					out, err := m.Command(ctx, l.processes, over, env, must(os.Executable()), args...).CombinedOutput()
					if err != nil || strings.Count(string(out), "PASS") != l.processes {
						t.Errorf("%v:\n%s", err, out)
					}
				})
			}
		}
	}
}

func (l launch) play(t *testing.T, f func(process)) {
	opts := []ranks.Option{ranks.Impatient}
	if l.tiny {
		opts = append(opts, ranks.Tiny)
	}
	p := process{Team: must(cluster.NewTeam(l.ranks, opts...)), t: t, count: l.processes}
	defer func() { check(p.Close() == nil, "Close") }()
	p.run(func(c *ranks.Comm) {
		if c.Local().Rank() == 0 {
			p.number = p.of(c.Rank())
		}
	})
	f(p)
}

func TestRandomProgramsAndTheSoakUnderRealMPIs(t *testing.T) {
	underMPIs(t, func(p process) {
		p.playPrograms(3, 80)
		p.injectFaults(*soak / 15)
		p.moveLongData()
		p.shareStrings()
	}, unequal...)
}

func TestWrongProgramsUnderRealMPIs(t *testing.T) {
	underMPIs(t, process.playWrongPrograms, launch{2, 4, false})
}
