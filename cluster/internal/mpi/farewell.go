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
func (w *World) sayFarewell() error {
	var requests []Request
	for peer, met := range w.peers {
		if !met || peer == w.rank || w.lib.family() != mpich {
			continue
		}
		for _, start := range []func(Buffer, int, int) (Request, error){w.Irecv, w.Isend} {
			request, err := start(Buffer{}, peer, farewellTag)
			if err != nil {
				return err
			}
			requests = append(requests, request)
		}
	}
	for _, request := range requests {
		if err := w.wait(request); err != nil {
			return err
		}
	}
	if requests != nil {
		time.Sleep(quiet)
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
