// Package channels is the baseline of our benchmarks: collectives on float64,
// written as well as plain goroutines and channels allow. Like lockstep, it
// takes log n steps to meet and reads peers' slices in place. It checks nothing.
package channels

import (
	"math/bits"
	"sync"
)

// A Peer is one goroutine's handle.
type Peer struct {
	Rank, Size int

	all     []*Peer
	signals []chan struct{} // by round of the barrier
	inbox   chan []float64
	taken   chan struct{}
	turn    int
	posts   [2]struct { // two turns save a closing barrier where nothing is lent
		dst, src []float64
		copied   [shortLen]float64
	}
	_ [128]byte
}

const shortLen = 512 // the longest vector that is copied, and not lent

// Run calls f on n goroutines, and waits for them.
func Run(n int, f func(*Peer)) {
	all := make([]*Peer, n)
	for rank := range all {
		all[rank] = &Peer{Rank: rank, Size: n, all: all, inbox: make(chan []float64, 1), taken: make(chan struct{}, 1)}
		for range bits.Len(uint(n - 1)) {
			all[rank].signals = append(all[rank].signals, make(chan struct{}, 2))
		}
	}
	var wg sync.WaitGroup
	for _, p := range all {
		wg.Go(func() { f(p) })
	}
	wg.Wait()
}

// Barrier is a dissemination barrier.
func (p *Peer) Barrier() {
	for round, signal := range p.signals {
		p.all[(p.Rank+1<<round)%p.Size].signals[round] <- struct{}{}
		<-signal
	}
}

// share runs f once every peer's buffers can be seen.
func (p *Peer) share(dst, src []float64, n int, f func(short bool)) {
	p.turn ^= 1
	post, short := &p.posts[p.turn], n <= shortLen
	if post.dst, post.src = dst, src; short {
		post.src = append(post.copied[:0], src...)
	}
	p.Barrier()
	if f(short); !short {
		p.Barrier()
	}
}

func (p *Peer) src(rank int) []float64 { return p.all[rank].posts[p.turn].src }

// Reduce sums src into root's dst, or into everyone's if root is negative.
func (p *Peer) Reduce(dst, src []float64, root int) {
	p.share(dst, src, len(src), func(short bool) {
		if short {
			if root < 0 || root == p.Rank {
				p.sum(dst, 0)
			}
			return
		}
		var tile [1024]float64
		for lo, hi := len(src)*p.Rank/p.Size, len(src)*(p.Rank+1)/p.Size; lo < hi; lo += len(tile) {
			out := tile[:min(len(tile), hi-lo)]
			p.sum(out, lo)
			for rank, peer := range p.all {
				if root < 0 || root == rank {
					copy(peer.posts[p.turn].dst[lo:], out)
				}
			}
		}
	})
}

func (p *Peer) sum(out []float64, lo int) {
	copy(out, p.src(0)[lo:])
	for rank := 1; rank < p.Size; rank++ {
		for i, v := range p.src(rank)[lo:][:len(out)] {
			out[i] += v
		}
	}
}

// Bcast copies root's buf to the others.
func (p *Peer) Bcast(buf []float64, root int) {
	var src []float64
	if p.Rank == root {
		src = buf
	}
	p.share(nil, src, len(buf), func(bool) {
		if p.Rank != root {
			copy(buf, p.src(root))
		}
	})
}

// Allgather sets dst to every peer's src.
func (p *Peer) Allgather(dst, src []float64) { p.collect(dst, src, 0) }

// Alltoall sets dst to the caller's block of every peer's src.
func (p *Peer) Alltoall(dst, src []float64) { p.collect(dst, src, p.Rank*len(src)/p.Size) }

func (p *Peer) collect(dst, src []float64, from int) {
	p.share(nil, src, len(src), func(bool) {
		for rank, n := 0, len(dst)/p.Size; rank < p.Size; rank++ {
			copy(dst[rank*n:][:n], p.src(rank)[from:])
		}
	})
}

// Shift sends src to the next peer of a ring, and receives dst from the one before.
func (p *Peer) Shift(dst, src []float64) {
	p.all[(p.Rank+1)%p.Size].inbox <- src
	copy(dst, <-p.inbox)
	p.all[(p.Rank+p.Size-1)%p.Size].taken <- struct{}{}
	<-p.taken
}
