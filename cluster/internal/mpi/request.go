package mpi

import "time"

// A Request is a send or a receive, from its start until [World.Test] reports it done. As in C,
// Test clears the variable that it is given, so the caller keeps only one copy.
type Request struct {
	handle uintptr // the MPI_Request, or 0 if it is not pending
}

// errNotPending refuses a request whose handle would crash the library.
var errNotPending = errorf("the request is not pending")

// Isend starts to send data, like MPI_Isend. The data must not change, or be freed, until the
// request is done. Tags run from 0 to [MaxTag].
func (w *World) Isend(data Buffer, to, tag int) (Request, error) {
	return w.startRequest(w.lib.isend, data, to, tag)
}

// Irecv starts to receive at most buf's length, like MPI_Irecv. The library owns buf until the request is done.
func (w *World) Irecv(buf Buffer, from, tag int) (Request, error) {
	return w.startRequest(w.lib.irecv, buf, from, tag)
}

// Probe reports whether a message with this tag has come, from whom, and how many bytes it has, like MPI_Iprobe.
//
// It stands in for a receive from MPI_ANY_SOURCE. In MPICH 5.0 over UCX, such a receive never
// completes if it matches a message that has already come from another host.
func (w *World) Probe(tag int) (from, bytes int, found bool, err error) {
	flag, count := &scratch.ints[0], &scratch.ints[1]
	*flag = 0
	err = w.lib.call(w.lib.iprobe, uintptr(w.lib.abi.anySource), uintptr(tag), w.comm, address(flag), address(&scratch.status))
	if *flag == 0 || err != nil {
		return 0, 0, false, err
	}
	err = w.lib.call(w.lib.getCount, address(&scratch.status), w.lib.byteType, address(count))
	return int(scratch.status[w.lib.abi.sourceIndex]), int(*count), err == nil, err
}

// startRequest calls MPI_Isend or MPI_Irecv, which take the same arguments.
func (w *World) startRequest(f function, buf Buffer, peer, tag int) (Request, error) {
	w.peers[peer] = true // This also keeps out a negative rank, to which each ABI gives its own meanings.
	scratch.handle = 0
	err := w.lib.call(f, buf.address(), uintptr(len(buf.bytes)), w.lib.byteType, uintptr(peer), uintptr(tag), w.comm, address(&scratch.handle))
	if err != nil {
		return Request{}, err
	}
	return Request{scratch.handle}, nil
}

// Test reports whether a request is done, like MPI_Test, and lets the library make
// progress. A request that is done has let go of its buffer, and must not be used
// again. It may be done with an error, as when a message is longer than its buffer.
func (w *World) Test(r *Request) (done bool, err error) {
	if r.handle == 0 {
		return false, errNotPending
	}
	flag := &scratch.ints[0]
	*flag = 0
	scratch.handle = r.handle
	err = w.lib.call(w.lib.test, address(&scratch.handle), address(flag), address(&scratch.status))
	// A call that fails need not set the flag, but it changes a handle that it frees.
	if *flag == 0 && scratch.handle == r.handle {
		return false, err
	}
	r.handle = 0
	return true, err
}

// Cancel ends a receive, like MPI_Cancel and MPI_Wait. A message that it has matched is lost.
func (w *World) Cancel(r *Request) error {
	if r.handle == 0 {
		return errNotPending
	}
	scratch.handle = r.handle
	if err := w.lib.call(w.lib.cancel, address(&scratch.handle)); err != nil {
		return err
	}
	return w.wait(r)
}

// wait is MPI_Wait, but sleeps where that would spin.
func (w *World) wait(r *Request) error {
	for {
		if done, err := w.Test(r); done || err != nil {
			return err
		}
		time.Sleep(time.Millisecond)
	}
}
