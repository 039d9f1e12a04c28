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
	callAllreduceParts
	callFor
	callWriteArray
	callReadArray
	callShared
	callSplit
	callCreate
	callDup
	callLocal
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
	callBorrow
	// Calls that are not collective.
	callSend
	callIsend
	callIssend
	callRecv
	callIrecv
	callSendrecv
	callProbe
	callIprobe
	callCancel
	callWait
	callDone
	callWaitAll
	callWaitAny
	callBlock
	callShift
	callTile
	kinds
)

// kindTable has each call's name and, if it goes by [Comm.run] or [Comm.start], its algorithm.
var kindTable = [kinds]struct {
	name      string
	algorithm schedule.Crossable
	startable schedule.Startable
}{
	callBarrier:           {name: "Barrier"},
	callBcast:             {name: "Bcast", algorithm: schedule.Bcast},
	callBcastValue:        {name: "BcastValue", algorithm: schedule.Bcast},
	callReduce:            {name: "Reduce", algorithm: schedule.Reduce},
	callAllreduce:         {name: "Allreduce", algorithm: schedule.Reduce},
	callAllreduceValue:    {name: "AllreduceValue", algorithm: schedule.Reduce},
	callReduceScatter:     {name: "ReduceScatter"},
	callScan:              {name: "Scan", algorithm: schedule.Scan},
	callExscan:            {name: "Exscan", algorithm: schedule.Exscan},
	callExscanValue:       {name: "ExscanValue", algorithm: schedule.Exscan},
	callGather:            {name: "Gather", algorithm: schedule.Gather},
	callScatter:           {name: "Scatter", algorithm: schedule.Scatter},
	callAllgather:         {name: "Allgather", algorithm: schedule.Allgather},
	callAllgatherValue:    {name: "AllgatherValue", algorithm: schedule.Allgather},
	callAlltoall:          {name: "Alltoall", algorithm: schedule.Alltoall},
	callNeighborAllgather: {name: "NeighborAllgather", algorithm: schedule.NeighborAllgather},
	callNeighborAlltoall:  {name: "NeighborAlltoall", algorithm: schedule.NeighborAlltoall},
	callExchangeHalo:      {name: "ExchangeHalo"},
	callAllreduceParts:    {name: "AllreduceParts"},
	callFor:               {name: "For"},
	callWriteArray:        {name: "WriteArray"},
	callReadArray:         {name: "ReadArray"},
	callShared:            {name: "Shared"},
	callSplit:             {name: "Split"},
	callCreate:            {name: "Create"},
	callDup:               {name: "Dup"},
	callLocal:             {name: "Local"},
	callCart:              {name: "Cart"},
	callAlong:             {name: "Along"},
	callIbarrier:          {name: "Ibarrier"},
	callIbcast:            {name: "Ibcast", startable: schedule.Bcast},
	callIallreduce:        {name: "Iallreduce", startable: schedule.Reduce},
	callIallgather:        {name: "Iallgather", startable: schedule.Allgather},
	callIalltoall:         {name: "Ialltoall", startable: schedule.Alltoall},
	callIexchangeHalo:     {name: "IexchangeHalo"},
	callGatherv:           {name: "Gatherv"},
	callScatterv:          {name: "Scatterv"},
	callAllgatherv:        {name: "Allgatherv"},
	callAlltoallv:         {name: "Alltoallv"},
	callExactSum:          {name: "ExactSum"},
	callExactDot:          {name: "ExactDot"},
	callBorrow:            {name: "Borrow"},
	callSend:              {name: "Send"},
	callIsend:             {name: "Isend"},
	callIssend:            {name: "Issend"},
	callRecv:              {name: "Recv"},
	callIrecv:             {name: "Irecv"},
	callSendrecv:          {name: "Sendrecv"},
	callProbe:             {name: "Probe"},
	callIprobe:            {name: "Iprobe"},
	callCancel:            {name: "Cancel"},
	callWait:              {name: "Wait"},
	callDone:              {name: "Done"},
	callWaitAll:           {name: "WaitAll"},
	callWaitAny:           {name: "WaitAny"},
	callBlock:             {name: "Block"},
	callShift:             {name: "Shift"},
	callTile:              {name: "Tile"},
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
func (k kind) hasFile() bool    { return k == callWriteArray || k == callReadArray }
func (k kind) derives() bool    { return callSplit <= k && k <= callAlong }
