package mail

import (
	"runtime"

	"github.com/lockstep/lockstep/internal/elem"
)

// This file catches two ranks that pass one dst to a ring of Sendrecv, which is a swap here.
//
// A rank publishes its dst for the length of a swap. The first message of a ring to be delivered
// finds both its ends still in their calls, so deliver compares the two. That would cost the
// lock-free receive a line transfer. So each message is marked with its sender's dst, and that
// receive leaves to deliver only the messages whose mark fits its own.

// BeginSwap says that the rank's next send is part of a call that receives at dst.
func (b *Box) BeginSwap(dst *byte) { b.swapDst.Set(uint64(elem.AddrOf(dst))) }

// EndSwap ends the call that BeginSwap began. It keeps dst alive until then, or a peer could allocate the same address.
func (b *Box) EndSwap(dst *byte) {
	b.swapDst.Set(0)
	runtime.KeepAlive(dst)
}

func (b *Box) inSwap() bool { return b.swapDst.Load() != 0 }

// dstHash hashes an address anew for each message's number, so that no two addresses collide for long.
func dstHash(dst, number uint64) uint8 {
	const golden = 0x9e3779b97f4a7c15
	return uint8(dst * golden * number >> 56)
}

// markDst marks a cell, whose body has been filled for n bytes, with its sender's dst. One word leaves room for the
// whole address, which takes fewer instructions than a hash.
func (c *cell) markDst(n int, dst, number uint64) {
	if n <= len(Word{}) {
		c.body[1] = dst
	} else {
		c.dstHash = dstHash(dst, number)
	}
}

// mayShareDst reports whether the sender of a cell's n bytes may have the dst of the rank's swap.
func (b *Box) mayShareDst(c *cell, n int) bool {
	dst := b.swapDst.Load()
	if n <= len(Word{}) {
		return dst != 0 && c.body[1] == dst
	}
	return dst != 0 && c.dstHash == dstHash(dst, c.seq.Load())
}

// sharesDst reports whether r is the receive of a swap, at the dst of the sender's.
func (b *Box) sharesDst(sender *Box, r *Request) bool {
	dst := uint64(elem.RefOf(r.Data).Addr)
	return sender != b && b.swapDst.Load() == dst && sender.swapDst.Load() == dst
}
