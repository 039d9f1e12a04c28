package mpi

// A Request is a send or a receive, from its start until [World.Test] reports it done.
type Request struct {
	slot *slot
	use  uint64
}

// A slot holds a pending request. Slots are reused, so that a request allocates nothing.
type slot struct {
	use    uint64  // It counts completed requests, and so exposes a stale Request.
	handle uintptr // It is the MPI_Request.
}

// Isend starts to send data, like MPI_Isend. The data must not change, or be freed, until the
// request is done. Tags run from 0 to [MaxTag].
func (w *World) Isend(data Buffer, to, tag int) (Request, error) {
	return w.post(w.lib.isend, data, to, tag)
}

// Irecv starts to receive at most buf's length, like MPI_Irecv. The library owns buf until the request is done.
func (w *World) Irecv(buf Buffer, from, tag int) (Request, error) {
	return w.post(w.lib.irecv, buf, from, tag)
}

// Probe reports whether a message with this tag has come, and from whom, like MPI_Iprobe.
//
// It stands in for a receive from any process. In MPICH 5.0 over UCX, one of those never
// completes if it matches a message that has already come from another host.
func (w *World) Probe(tag int) (from int, found bool, err error) {
	if w.finalized.Load() {
		return 0, false, errFinalized
	}
	flag := &scratch.ints[0]
	*flag = 0
	err = w.lib.call(w.lib.iprobe, uintptr(w.lib.abi.anySource), uintptr(tag), w.comm, address(flag), address(&scratch.status))
	return int(scratch.status[w.lib.abi.sourceIndex]), *flag != 0, err
}

// post calls MPI_Isend or MPI_Irecv, which take the same arguments.
func (w *World) post(f function, buf Buffer, peer, tag int) (Request, error) {
	if peer < 0 || peer >= w.size { // Each ABI gives its own meanings to negative ranks.
		return Request{}, errorf("there is no process %d", peer)
	}
	if w.finalized.Load() {
		return Request{}, errFinalized
	}
	if tag < 0 || tag > MaxTag {
		return Request{}, errorf("tag %d is not from 0 to %d", tag, MaxTag)
	}
	s := w.takeSlot()
	scratch.handle = 0
	err := w.lib.call(f, address(buf.start), uintptr(buf.length), w.lib.byteType, uintptr(peer), uintptr(tag), w.comm, address(&scratch.handle))
	if err != nil {
		w.releaseSlot(s)
		return Request{}, err
	}
	s.handle, w.peers[peer] = scratch.handle, true
	return Request{s, s.use}, nil
}

// Test reports whether a request is done, like MPI_Test, and lets the library make
// progress. A request that is done has let go of its buffer, and must not be used
// again. It may be done with an error, as when a message is longer than its buffer.
func (w *World) Test(r Request) (done bool, err error) {
	if err := w.checkPending(r); err != nil {
		return false, err
	}
	flag := &scratch.ints[0]
	*flag = 0
	scratch.handle = r.slot.handle
	err = w.lib.call(w.lib.test, address(&scratch.handle), address(flag), address(&scratch.status))
	// A call that fails need not set the flag, but it clears a handle that it frees.
	if *flag == 0 && scratch.handle == r.slot.handle {
		return false, err
	}
	w.releaseSlot(r.slot)
	return true, err
}

// Cancel ends a receive, like MPI_Cancel and MPI_Wait. A message that it has matched is lost.
func (w *World) Cancel(r Request) error {
	if err := w.checkPending(r); err != nil {
		return err
	}
	scratch.handle = r.slot.handle
	if err := w.lib.call(w.lib.cancel, address(&scratch.handle)); err != nil {
		return err
	}
	return w.wait(r)
}

// checkPending refuses a request whose handle would crash the library.
func (w *World) checkPending(r Request) error {
	if w.finalized.Load() {
		return errFinalized
	}
	if r.slot == nil || r.slot.use != r.use {
		return errorf("the request is not pending")
	}
	return nil
}

func (w *World) takeSlot() *slot {
	if len(w.free) == 0 {
		return new(slot)
	}
	last := len(w.free) - 1
	s := w.free[last]
	w.free = w.free[:last]
	return s
}

func (w *World) releaseSlot(s *slot) {
	s.use++
	w.free = append(w.free, s)
}
