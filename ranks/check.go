package ranks

import (
	"fmt"
	"math"
	"math/bits"

	"github.com/lockstep/lockstep/combine"
	"github.com/lockstep/lockstep/internal/comm"
	"github.com/lockstep/lockstep/internal/diagnose/words"
	"github.com/lockstep/lockstep/internal/elem"
	"github.com/lockstep/lockstep/internal/kernel"
	"github.com/lockstep/lockstep/internal/schedule/halo"
)

// The checks call out to Reject, so that they are short enough to be inlined.

func needLen(name string, got, want int) { // steps: check
	if got != want {
		rejectLen(name, got, want)
	}
}

func rejectLen(name string, got, want int) { // steps: check
	comm.Reject("%s has %s, and needs %d", name, words.Plural(got, "element"), want)
}

func (c *Comm) needOneForEachRank(name string, got int) { // steps: check
	if got != c.size() {
		comm.Reject("%s has %s, and needs %d, one for each rank", name, words.Plural(got, "element"), c.size())
	}
}

// needBlocks checks that a buffer is so many blocks of one length, without overflowing.
func (c *Comm) needBlocks(name string, got, blocks, each int) { // steps: check
	if !isBlocks(got, blocks, each) {
		comm.Reject("%s has %s, and needs %s of %d, which is %v%s", name, words.Plural(got, "element"),
			words.Plural(blocks, "block"), each, volume(&halo.Block{Shape: []int{blocks, each}}), c.call().Kind.VaryingHint())
	}
}

// needDivisible checks that a buffer can be cut into so many equal blocks.
func (c *Comm) needDivisible(name string, got, blocks int) { // steps: check
	if !isBlocks(got, blocks, comm.Quotient(got, max(1, blocks))) {
		comm.Reject("%s has %s, and needs %s of one length%s", name, words.Plural(got, "element"),
			words.Plural(blocks, "block"), c.call().Kind.VaryingHint())
	}
}

func isBlocks(n, blocks, each int) bool {
	over, want := bits.Mul(uint(blocks), uint(each))
	return over == 0 && want == uint(n)
}

func (c *Comm) needRoot(rank int) { // steps: check
	if !c.hasRank(rank) {
		c.core().RejectRank("root", rank)
	}
}

// nowhere is the offset of a src that may not lie in dst at all.
const nowhere = math.MinInt

// needApart checks that dst and src do not overlap, unless src starts just so
// many bytes after dst.
func needApart(dst, src []byte, offset int) { // steps: check
	if gap := bytesAfter(dst, src); gap != offset && elem.Overlap(dst, src) {
		comm.Reject("dst and src overlap, and start %d bytes apart; %s", max(gap, -gap), inPlaceHint(offset))
	}
}

func bytesAfter(dst, src []byte) int { return int(elem.RefOf(src).Addr - elem.RefOf(dst).Addr) }

// operator returns the call's operator, once it is known to suit the length.
func operator(r *comm.Rank) *kernel.Kernel {
	if k := r.Call.Op.ForCollectives; k != nil { // a built-in one, which suits any length
		return k
	}
	return usersOperator(r.Call.Op, r.Call.N)
}

func usersOperator(k *kernel.Kernel, n int) *kernel.Kernel {
	if k.Err != nil {
		comm.Reject("%w", k.Err)
	}
	if !k.Whole(n) {
		comm.Reject("%w: %s, in records of %d", combine.ErrLength, words.Plural(n, "element"), k.Width)
	}
	return k
}

// inPlaceHint explains the offset that [needApart] allows.
func inPlaceHint(offset int) string {
	switch {
	case offset == nowhere:
		return "the call has no in-place form"
	case offset > 0:
		return fmt.Sprintf("in place, src starts %s into dst", words.Plural(offset, "byte"))
	case offset < 0:
		return fmt.Sprintf("in place, dst starts %s into src", words.Plural(-offset, "byte"))
	}
	return "in place, they start together"
}
