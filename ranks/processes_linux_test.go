package ranks_test

import (
	"errors"
	"fmt"
	"strings"
	"syscall"
	"testing"

	"github.com/lockstep/lockstep/combine"
	"github.com/lockstep/lockstep/internal/elem/race"
	"github.com/lockstep/lockstep/ranks"
)

func TestALostMappingFailsARunOfSeveralProcesses(t *testing.T) {
	for name, use := range map[string]func(c *ranks.Comm, x []byte){
		"a short send": func(c *ranks.Comm, x []byte) { ranks.Sendrecv(c, make([]byte, 64), 1-c.Rank(), x[:64], 1-c.Rank(), 0) },
		"a long send":  func(c *ranks.Comm, x []byte) { ranks.Sendrecv(c, make([]byte, len(x)), 1-c.Rank(), x, 1-c.Rank(), 0) },
		"a reduction":  func(c *ranks.Comm, x []byte) { ranks.Allreduce(c, x[:64], x[:64], combine.Sum) },
		"a receive that the agent fills": func(c *ranks.Comm, x []byte) {
			ranks.Irecv(c, x, 1-c.Rank(), 0)
			ranks.Isend(c, make([]byte, len(x)), 1-c.Rank(), 0)
			<-c.Context().Done()
		},
	} {
		if race.Enabled && strings.Contains(name, "agent") { // there only a Wait writes the dst
			continue
		}
		lost := must(syscall.Mmap(-1, 0, 1<<16, syscall.PROT_NONE, syscall.MAP_ANON|syscall.MAP_PRIVATE))
		defer func() { check(syscall.Munmap(lost) == nil, "Munmap") }()
		inProcesses(t, 2, 2, func(p process) {
			if err := p.try(func(c *ranks.Comm) { use(c, [][]byte{make([]byte, len(lost)), lost}[c.Rank()]) }); !strings.Contains(fmt.Sprint(err), "is unmapped") {
				t.Errorf("%s gave process %d: %v", name, p.number, err)
			}
			if err := p.try(func(c *ranks.Comm) { c.Probe(1-c.Rank(), 0) }); !errors.Is(err, ranks.ErrDeadlock) {
				t.Errorf("after %s, a deadlock gave process %d: %v", name, p.number, err)
			}
		})
	}
}
