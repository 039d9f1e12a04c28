package mpi

import "time"

// MPICH over UCX and TCP can hang as it ends. Each process has its peers acknowledge all that
// it has sent them, and then waits for the launcher, where it acknowledges nothing. So one that
// comes later waits for ever. That cannot happen if every peer needs an acknowledgement in
// turn, and gets it only once both are ending. See pull request 6596 of pmodels/mpich.

const (
	quiesceTag = MaxTag
	// quietTime is long enough for every peer to have made its last call.
	quietTime = 250 * time.Millisecond
)

// quiesce swaps an empty message with each peer, and then makes no call for a while.
//
// Process 0, which is a peer of every other, sends only once it has heard from all. So the
// processes fall quiet together, however late one has come.
func (w *World) quiesce() error {
	if w.lib.family() != mpich || w.size == 1 {
		return nil
	}
	receives, err := w.startForEachPeer(w.Irecv)
	if err == nil && w.rank == 0 {
		receives, err = nil, w.waitAll(receives)
	}
	if err != nil {
		return err
	}
	sends, err := w.startForEachPeer(w.Isend)
	if err != nil {
		return err
	}
	if err := w.waitAll(append(receives, sends...)); err != nil {
		return err
	}
	time.Sleep(quietTime)
	return nil
}

// startForEachPeer starts to send an empty message to each peer, or to receive one from each.
func (w *World) startForEachPeer(start func(Buffer, int, int) (Request, error)) (requests []Request, _ error) {
	for peer, isPeer := range w.peers {
		if !isPeer || peer == w.rank {
			continue
		}
		request, err := start(Buffer{}, peer, quiesceTag)
		if err != nil {
			return nil, err
		}
		requests = append(requests, request)
	}
	return requests, nil
}

func (w *World) waitAll(requests []Request) error {
	for i := range requests {
		if err := w.wait(&requests[i]); err != nil {
			return err
		}
	}
	return nil
}
