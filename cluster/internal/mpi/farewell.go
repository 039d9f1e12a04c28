package mpi

import "time"

// MPICH over UCX and TCP can hang as it ends. Each process has its peers acknowledge all that
// it has sent them, and then waits for the launcher, where it acknowledges nothing. So one that
// comes later waits for ever. That cannot happen if every peer needs an acknowledgement in
// turn, and gets it only once both are ending. See pull request 6596 of pmodels/mpich.

const (
	farewellTag = MaxTag
	// quiet is long enough for every peer to have made its last call.
	quiet = 250 * time.Millisecond
)

// sayFarewell swaps a message with each peer, and then makes no call for a while.
//
// Process 0, which has met every other, sends only once it has heard from all. So the processes
// fall quiet together, however late one has come.
func (w *World) sayFarewell() error {
	if w.lib.family() != mpich || w.size == 1 {
		return nil
	}
	requests, err := w.startFarewells(w.Irecv)
	if err == nil && w.rank == 0 {
		requests, err = nil, w.waitAll(requests)
	}
	if err != nil {
		return err
	}
	sends, err := w.startFarewells(w.Isend)
	if err != nil {
		return err
	}
	if err := w.waitAll(append(requests, sends...)); err != nil {
		return err
	}
	time.Sleep(quiet)
	return nil
}

// startFarewells starts to send one to each peer, or to receive one from each.
func (w *World) startFarewells(start func(Buffer, int, int) (Request, error)) (requests []Request, _ error) {
	for peer, met := range w.peers {
		if !met || peer == w.rank {
			continue
		}
		request, err := start(Buffer{}, peer, farewellTag)
		if err != nil {
			return nil, err
		}
		requests = append(requests, request)
	}
	return requests, nil
}

func (w *World) waitAll(requests []Request) error {
	for _, request := range requests {
		if err := w.wait(request); err != nil {
			return err
		}
	}
	return nil
}

func (w *World) wait(r Request) error {
	for {
		if done, err := w.Test(r); done || err != nil {
			return err
		}
		time.Sleep(time.Millisecond)
	}
}
