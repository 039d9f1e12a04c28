package ranks

import (
	"github.com/lockstep/lockstep/internal/comm"
	"github.com/lockstep/lockstep/internal/elem"
)

// A Request is a send, a receive, a collective or an [IfillGhosts] in progress. The
// rank that started it waits for it once. The zero value is complete, and may be
// waited for freely. It is MPI_Request.
//
// # Messages
//
// Once a send and its receive have both been started, either one's Wait returns,
// even if the other rank computes or sleeps: whoever waits does the work.
//
// # Started collectives
//
// Starting a collective never waits. Started and blocking collectives share one
// order on a communicator, and a started one matches only its own kind. None is
// complete before every rank has started it. From then on any one rank's Wait
// returns, even if all the others compute or sleep.
//
// A rank may have 65,536 pending, and may wait for them in any order, also together
// with messages. A mismatch is reported by the Wait at the latest, with nothing
// written. If the run fails, peers may still write a pending dst while the rank's
// deferred calls run, but not once Run has returned.
type Request comm.Request

// Wait returns once r is complete. The status of a send describes what was sent,
// and that of a collective is the zero Request's. It is MPI_Wait.
func (r Request) Wait() Status { return Status(comm.Request(r).Wait()) }

// Done reports whether r is complete. It does whatever work is ready, and never
// waits. Once it has returned true, Wait is needed only for the status. It is MPI_Test.
func (r Request) Done() bool { return comm.Request(r).Done() }

// Cancel withdraws a receive that no message has matched, and reports whether it
// did. The request is then as if it had been seen Done, and has the zero Request's
// status. For any other request it changes nothing. It is MPI_Cancel and
// MPI_Test_cancelled.
func (r Request) Cancel() bool { return comm.Request(r).Cancel() }

// WaitAll waits for every request. It is MPI_Waitall.
func WaitAll(rs ...Request) { comm.WaitAll(coreRequests(rs)) }

// WaitAny waits for one of the requests, and returns its index and status. It sets
// that element of rs to the zero Request and skips such, so it can be called in a
// loop until it returns -1. Of those that are complete it takes the one that was
// started first, so a request that is renewed at once starves no other. It is MPI_Waitany.
func WaitAny(rs ...Request) (int, Status) {
	i, status := comm.WaitAny(coreRequests(rs))
	return i, Status(status)
}

// coreRequests views rs as the type that Request is defined as, which Go converts only one at a time.
func coreRequests(rs []Request) []comm.Request { return elem.Cast[[]comm.Request](rs) }
