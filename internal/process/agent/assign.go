package agent

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/lockstep/lockstep/internal/comm"
	"github.com/lockstep/lockstep/internal/diagnose/words"
	"github.com/lockstep/lockstep/internal/process/cross"
	"github.com/lockstep/lockstep/internal/team"
	"github.com/lockstep/lockstep/ranks"
	"github.com/lockstep/lockstep/topo"
)

// This file is how the processes become a team. Each says hello to the coordinator, which assigns the ranks.

// A hello is what one process asks of its team, and what it has.
type hello struct {
	Ranks, NamedCPUs int
	Lengths          cross.Lengths

	Host       string
	CPUs       []topo.CPU
	Processors int // GOMAXPROCS, within the CPU quota
}

func newHello(n int, c *comm.Config, host string) *hello {
	return &hello{n, len(c.CPUs), cmp.Or(cross.Lengths(c.Crossing), cross.DefaultLengths), host, topo.Host().CPUs(), team.Processors()}
}

// assignRanks returns each process's place, or else why there can be no team.
func assignRanks(hellos []*hello) ([]assignment, *cause) {
	n := hellos[0].Ranks
	for process, h := range hellos {
		who := fmt.Sprintf("process %d, on %s,", process, h.Host)
		switch {
		case h.Ranks != n:
			return nil, causeOf(words.Errorf(ranks.ErrMismatch, "%s asks for %s, and process 0 for %d", who, words.Plural(h.Ranks, "rank"), n))
		case h.Lengths != hellos[0].Lengths:
			return nil, causeOf(words.Errorf(ranks.ErrMismatch, "%s cuts calls at other lengths than process 0", who))
		}
	}
	if 0 < n && n < len(hellos) {
		return nil, causeOf(words.Errorf(ranks.ErrArgument, "%s are too few for %d processes, which need one each", words.Plural(n, "rank"), len(hellos)))
	}
	assignments, starts := divideCPUs(hellos), make([]int, len(hellos)+1)
	for process, h := range hellos {
		lo, hi := topo.Block(h.Ranks, len(hellos), process)
		starts[process+1] = starts[process] + cmp.Or(hi-lo, h.NamedCPUs, min(coresOf(h, &assignments[process]), h.Processors))
		assignments[process].Starts = starts
	}
	if size := starts[len(hellos)]; size > ranks.MaxRanks {
		return nil, causeOf(words.Errorf(ranks.ErrArgument, "one rank for each core makes %d, and the most is %d", size, ranks.MaxRanks))
	}
	return assignments, nil
}

// rankStarts has each process's first rank, and then the team's size.
type rankStarts []int

// processOf returns the process that has a rank.
func (s rankStarts) processOf(rank int) int {
	next, _ := slices.BinarySearch(s, rank+1)
	return next - 1
}

// An assignment is one process's place in its team.
type assignment struct {
	Starts rankStarts
	// CPUs are its share of those that processes on its host have in common, or nil.
	CPUs []int
	// Coreless says that others have all its cores, so that those CPUs are not its own.
	Coreless bool
	// Remark says what the user should know about the process's CPUs, if anything.
	Remark string
}
