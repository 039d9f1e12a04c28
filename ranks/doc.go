// Package ranks runs a function on a team of goroutines, one for each core, and
// gives them MPI's collectives and messages. Ranks share an address space, so
// data moves straight from one rank's slice to another's. Package cluster joins the
// ranks of several processes in one team.
//
// # Collectives
//
// Every rank of a communicator makes the same collective calls in the same
// order, with the same element type, length, operator and root. Ranks that
// disagree get [ErrMismatch] before any buffer is written. Arguments run
// communicator, destination, source, operator, root. Some collectives can be
// started, and waited for later: see [Request].
//
// # Ghosts
//
// [FillGhosts], [IfillGhosts] and [ReduceGhosts] are exchanges between neighbours, and
// not collectives. A rank waits only for the ranks with which it shares elements, and
// checks only their calls before it writes. So when neighbours get [ErrMismatch], other
// ranks may have written. ReduceGhosts folds from left to right, and not by the one tree.
// See [Ghosts].
//
// # One tree
//
// Every collective reduction brackets its operands the same way, with the lower
// ranks on the left, so an operator need only be associative and floating-point results
// depend on the inputs and the grid's shape alone. Over a line of n ranks the
// first m are combined, then the rest, then those two, where m is the largest
// power of two below n. Over a grid this is done along the last dimension, then
// the one before it, and so on.
//
// # Failure
//
// Only Run returns errors. A call that fails does not return: its rank unwinds
// as in a panic, the others unwind at their next call, and Run returns the first
// cause once all have stopped. A rank that recovers is unwound again by its next
// call. No rank leaves a call, even a failed one, while a peer can still touch
// the buffers that it passed to it, unless the call only starts a [Request]. So an
// operator must not wait for a lock that a rank holds across a call on the same
// communicator.
//
// # Buffers
//
// Any slice will do, and elements that hold pointers are copied shallowly. A
// call reads src and writes dst, and nothing else. They must not overlap, except
// where a call says so. Ranks may pass the same read-only src, but none may write
// memory that another has passed, except in [Gather]. That is caught only between some pairs of ranks,
// and perhaps after others have written their buffers.
//
// # Memory model
//
// [Comm.Barrier] and [Allreduce] order every rank's earlier writes before every
// rank's later reads, even at length 0. The other calls promise that order only
// from sender to receiver. The start and end of Run order the caller with every rank.
package ranks
