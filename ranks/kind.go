package ranks

import (
	"github.com/lockstep/lockstep/internal/kernel"
	"github.com/lockstep/lockstep/internal/meet"
	"github.com/lockstep/lockstep/internal/schedule"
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

// kindTable has each call's name and, if it goes by [Comm.run], its algorithm.
var kindTable = [kinds]struct {
	name      string
	algorithm schedule.Algorithm
}{
	callBarrier:           {"Barrier", nil},
	callBcast:             {"Bcast", schedule.Bcast},
	callBcastValue:        {"BcastValue", schedule.Bcast},
	callReduce:            {"Reduce", schedule.Reduce},
	callAllreduce:         {"Allreduce", schedule.Reduce},
	callAllreduceValue:    {"AllreduceValue", schedule.Reduce},
	callReduceScatter:     {"ReduceScatter", nil},
	callScan:              {"Scan", schedule.Scan},
	callExscan:            {"Exscan", schedule.Exscan},
	callExscanValue:       {"ExscanValue", schedule.Exscan},
	callGather:            {"Gather", schedule.Gather},
	callScatter:           {"Scatter", schedule.Scatter},
	callAllgather:         {"Allgather", schedule.Allgather},
	callAllgatherValue:    {"AllgatherValue", schedule.Allgather},
	callAlltoall:          {"Alltoall", schedule.Alltoall},
	callNeighborAllgather: {"NeighborAllgather", schedule.NeighborAllgather},
	callNeighborAlltoall:  {"NeighborAlltoall", schedule.NeighborAlltoall},
	callExchangeHalo:      {"ExchangeHalo", nil},
	callShared:            {"Shared", nil},
	callSplit:             {"Split", nil},
	callCreate:            {"Create", nil},
	callDup:               {"Dup", nil},
	callCart:              {"Cart", nil},
	callAlong:             {"Along", nil},
	callIbarrier:          {"Ibarrier", nil},
	callIbcast:            {"Ibcast", nil},
	callIallreduce:        {"Iallreduce", nil},
	callIallgather:        {"Iallgather", nil},
	callIalltoall:         {"Ialltoall", nil},
	callIexchangeHalo:     {"IexchangeHalo", nil},
	callGatherv:           {"Gatherv", nil},
	callScatterv:          {"Scatterv", nil},
	callAllgatherv:        {"Allgatherv", nil},
	callAlltoallv:         {"Alltoallv", nil},
	callExactSum:          {"ExactSum", nil},
	callExactDot:          {"ExactDot", nil},
	callSend:              {"Send", nil},
	callIsend:             {"Isend", nil},
	callRecv:              {"Recv", nil},
	callIrecv:             {"Irecv", nil},
	callSendrecv:          {"Sendrecv", nil},
	callProbe:             {"Probe", nil},
	callWait:              {"Wait", nil},
	callDone:              {"Done", nil},
	callWaitAll:           {"WaitAll", nil},
	callWaitAny:           {"WaitAny", nil},
	callBlock:             {"Block", nil},
	callShift:             {"Shift", nil},
}

// Every collective, root and operator must fit its field of the signature.
const (
	_ = 1<<meet.CallBits - uint(callSend)
	_ = uint(1<<meet.RootBits - MaxRanks)
	_ = uint(meet.OpBits - kernel.CodeBits)
)

func (k kind) String() string   { return kindTable[k].name }
func (k kind) collective() bool { return k < callSend }
func (k kind) started() bool    { return callIbarrier <= k && k <= callIexchangeHalo }
func (k kind) hasHalo() bool    { return k == callExchangeHalo || k == callIexchangeHalo }
func (k kind) derives() bool    { return callSplit <= k && k <= callAlong }
