package agent

import (
	"cmp"
	"fmt"
	"os"

	"github.com/lockstep/lockstep/internal/remote"
	"github.com/lockstep/lockstep/internal/schedule"
	"github.com/lockstep/lockstep/internal/team"
	"github.com/lockstep/lockstep/internal/words"
	"github.com/lockstep/lockstep/ranks"
	"github.com/lockstep/lockstep/topo"
)

// This file is how the processes become a team. Each says hello to the chair, which deals the ranks.

// A hello is a [remote.Application] as it travels, with what the process has.
type hello struct {
	Ranks, NamedCPUs int
	Lengths          schedule.Lengths
	Refusal          *cause

	Host       string
	CPUs       []topo.CPU
	Processors int // GOMAXPROCS, within the CPU quota
}

// A deal is the answer to a hello.
type deal struct {
	remote.Deal
	Refusal *cause
}

// greet says hello, and returns the answer.
func (a *Agent) greet(own remote.Application) (d deal, err error) {
	host, _ := os.Hostname() // it is only for reports, and for telling who shares CPUs
	// The first note is short, so that every version can take it.
	a.tell(chairProcess, note{})
	a.tell(chairProcess, note{Hello: &hello{own.Ranks, own.CPUs, own.Lengths, causeOf(own.Refusal), host, topo.Host().CPUs(), team.Processors()}})
	hellos, missing := make([]*hello, a.processes), a.processes
	err = a.serve(func(notes []note) (over bool) {
		for _, n := range notes {
			if n.stranger != nil {
				refusal := causeOf(words.Errorf(ranks.ErrMismatch, "process %d speaks version %d of the protocol, and process %d version %d; "+
					"build all from one release of lockstep", n.from, *n.stranger, a.process, a.Version))
				n.Hello, n.Deal = &hello{Refusal: refusal}, &deal{Refusal: refusal}
			}
			switch {
			case n.from == chairProcess && n.Deal != nil:
				d, over = *n.Deal, true
			case n.Hello != nil && hellos[n.from] == nil:
				hellos[n.from] = n.Hello
				missing--
				if missing == 0 {
					a.answer(hellos)
				}
			}
		}
		return over
	}, func() bool { return true })
	return d, err
}

func (a *Agent) answer(hellos []*hello) {
	deals, refusal := dealRanks(hellos)
	if refusal != nil {
		a.tellAll(note{Deal: &deal{Refusal: refusal}})
		return
	}
	a.roster.starts = deals[0].Starts
	for process, d := range deals {
		a.roster.hosts = append(a.roster.hosts, hellos[process].Host)
		a.tell(process, note{Deal: &deal{Deal: d}})
	}
}

// dealRanks returns each process's place, or else why there can be no team.
func dealRanks(hellos []*hello) ([]remote.Deal, *cause) {
	if refusal := refusalOf(hellos); refusal != nil {
		return nil, refusal
	}
	deals, starts := divideCPUs(hellos), make([]int, len(hellos)+1)
	for process, h := range hellos {
		lo, hi := topo.Block(h.Ranks, len(hellos), process)
		starts[process+1] = starts[process] + cmp.Or(hi-lo, h.NamedCPUs, min(coresOf(h, &deals[process]), h.Processors))
		deals[process].Process, deals[process].Starts = process, starts
	}
	if size := starts[len(hellos)]; size > ranks.MaxRanks {
		return nil, causeOf(words.Errorf(ranks.ErrArgument, "one rank for each core makes %d, and the most is %d", size, ranks.MaxRanks))
	}
	return deals, nil
}

func refusalOf(hellos []*hello) *cause {
	for _, h := range hellos {
		if h.Refusal != nil {
			return h.Refusal
		}
	}
	n := hellos[0].Ranks
	for process, h := range hellos {
		who := fmt.Sprintf("process %d, on %s,", process, h.Host)
		switch {
		case h.Ranks != n:
			return causeOf(words.Errorf(ranks.ErrMismatch, "%s asks for %s, and process 0 for %d", who, words.Plural(h.Ranks, "rank"), n))
		case h.Lengths != hellos[0].Lengths:
			return causeOf(words.Errorf(ranks.ErrMismatch, "%s cuts calls at other lengths than process 0", who))
		}
	}
	if 0 < n && n < len(hellos) {
		return causeOf(words.Errorf(ranks.ErrArgument, "%s are too few for %d processes, which need one each", words.Plural(n, "rank"), len(hellos)))
	}
	return nil
}
