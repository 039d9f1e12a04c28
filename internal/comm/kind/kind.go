// Package kind names the calls of package ranks, for signatures, reports and profiles.
package kind

import "github.com/lockstep/lockstep/internal/meet"

//go:generate go run golang.org/x/tools/cmd/stringer@v0.54.0 -type Kind -linecomment

// A Kind is one of those calls. Its place in the list says what sort of call it is.
type Kind uint8

// The kinds.
const (
	// Collectives whose lengths must agree.
	Barrier Kind = iota
	Bcast
	BcastValue
	Reduce
	Allreduce
	AllreduceValue
	ReduceScatter
	Scan
	Exscan
	ExscanValue
	Gather
	Scatter
	Allgather
	AllgatherValue
	Alltoall
	NeighborAllgather
	NeighborAlltoall
	ExchangeHalo
	AllreduceParts
	ExactSums
	ExactDots
	For
	WriteArray
	ReadArray
	SaveArray
	LoadArray
	Shared
	Split
	Create
	Dup
	Local
	Cart
	Along
	Ibarrier
	Ibcast
	Iallreduce
	Iallgather
	Ialltoall
	IexchangeHalo
	// Collectives whose lengths may differ.
	Gatherv
	Scatterv
	Allgatherv
	Alltoallv
	ExactSum
	ExactDot
	Route
	NewGhosts
	Borrow
	// Calls that are not collective.
	Send
	Isend
	Issend
	Recv
	RecvAppend
	Irecv
	Sendrecv
	Probe
	Iprobe
	Cancel
	Wait
	Done
	WaitAll
	WaitAny
	FillGhosts
	IfillGhosts
	ReduceGhosts
	Block
	Shift
	Tile
)

// Every collective must fit its field of the signature.
const _ = 1<<meet.CallBits - uint(Send)

// Collective reports whether every rank of a communicator makes the call.
func (k Kind) Collective() bool { return k < Send }

// Started reports whether it is a collective that is started, and waited for later.
func (k Kind) Started() bool { return Ibarrier <= k && k <= IexchangeHalo }

// HasHalo reports whether it exchanges a halo.
func (k Kind) HasHalo() bool { return k == ExchangeHalo || k == IexchangeHalo }

// HasFile reports whether it reads or writes a file.
func (k Kind) HasFile() bool { return WriteArray <= k && k <= LoadArray }

// Derives reports whether it makes communicators.
func (k Kind) Derives() bool { return Split <= k && k <= Along }

// VaryingHint is what an error adds to name the call's twin for blocks of unequal lengths, if it has one.
func (k Kind) VaryingHint() string {
	twins := map[Kind]Kind{Gather: Gatherv, Scatter: Scatterv, Allgather: Allgatherv, Iallgather: Allgatherv, Alltoall: Alltoallv, Ialltoall: Alltoallv}
	if twin, ok := twins[k]; ok {
		return "; for blocks of unequal lengths, use " + twin.String()
	}
	return ""
}

// Rooted reports whether it is a collective with a root.
func (k Kind) Rooted() bool {
	const rooted uint64 = 1<<Bcast | 1<<BcastValue | 1<<Ibcast | 1<<Reduce | 1<<Gather | 1<<Scatter | 1<<Gatherv | 1<<Scatterv
	return rooted>>(k%64)&1 != 0
}
