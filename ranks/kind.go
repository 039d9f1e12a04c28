package ranks

import (
	"github.com/lockstep/lockstep/internal/kernel"
	"github.com/lockstep/lockstep/internal/meet"
)

// A kind is one of the API's calls.
type kind uint8

const (
	// Collectives whose lengths must agree.
	callBarrier kind = iota
	callBcast
	callBcastValue
	callReduce
	callAllreduce
	callAllreduceValue
	callReduceScatter
	callScan
	callExscan
	callExscanValue
	callGather
	callScatter
	callAllgather
	callAllgatherValue
	callAlltoall
	callNeighborAllgather
	callNeighborAlltoall
	callExchangeHalo
	callShared
	callSplit
	callCreate
	callDup
	callCart
	callAlong
	callIbarrier
	callIbcast
	callIallreduce
	callIallgather
	callIalltoall
	callIexchangeHalo
	// Collectives whose lengths may differ.
	callGatherv
	callScatterv
	callAllgatherv
	callAlltoallv
	callExactSum
	callExactDot
	// Calls that are not collective.
	callSend
	callIsend
	callRecv
	callIrecv
	callSendrecv
	callProbe
	callWait
	callDone
	callWaitAll
	callWaitAny
	callBlock
	callShift
	kinds
)

var kindNames = [...]string{
	"Barrier", "Bcast", "BcastValue", "Reduce", "Allreduce", "AllreduceValue", "ReduceScatter",
	"Scan", "Exscan", "ExscanValue", "Gather", "Scatter", "Allgather", "AllgatherValue", "Alltoall",
	"NeighborAllgather", "NeighborAlltoall", "ExchangeHalo", "Shared", "Split", "Create", "Dup", "Cart", "Along",
	"Ibarrier", "Ibcast", "Iallreduce", "Iallgather", "Ialltoall", "IexchangeHalo",
	"Gatherv", "Scatterv", "Allgatherv", "Alltoallv", "ExactSum", "ExactDot",
	"Send", "Isend", "Recv", "Irecv", "Sendrecv", "Probe", "Wait", "Done", "WaitAll", "WaitAny", "Block", "Shift",
}

// Every kind must have a name.
var _ [kinds]string = kindNames

// Every collective, root and operator must fit its field of the signature.
const (
	_ = 1<<meet.CallBits - uint(callSend)
	_ = uint(1<<meet.RootBits - MaxRanks)
	_ = uint(meet.OpBits - kernel.CodeBits)
)

func (k kind) String() string   { return kindNames[k] }
func (k kind) collective() bool { return k < callSend }
func (k kind) started() bool    { return callIbarrier <= k && k <= callIexchangeHalo }
func (k kind) hasHalo() bool    { return k == callExchangeHalo || k == callIexchangeHalo }
func (k kind) derives() bool    { return callSplit <= k && k <= callAlong }
