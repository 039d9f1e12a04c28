package agent

import "slices"

// Starts has each process's first rank, and then the team's size.
type Starts []int

// ProcessOf returns the process that has a rank.
func (s Starts) ProcessOf(rank int) int {
	next, _ := slices.BinarySearch(s, rank+1)
	return next - 1
}

// A Deal is one process's place in its team.
type Deal struct {
	Process int
	Starts  Starts
	// CPUs are its share of those that processes on its host have in common, or nil.
	CPUs []int
	// Coreless says that others have all its cores, so that those CPUs are not its own.
	Coreless bool
	// Remark says what the user should know about the process's CPUs, if anything.
	Remark string
}
