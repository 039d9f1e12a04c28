package ranks

import (
	"math"
	"math/bits"

	"github.com/lockstep/lockstep/combine"
	"github.com/lockstep/lockstep/internal/diagnose/words"
	"github.com/lockstep/lockstep/internal/elem"
	"github.com/lockstep/lockstep/internal/kernel"
)

// A rejection is the panic of a call that finds itself wrong.
type rejection struct{ error }

func reject(format string, args ...any) { panic(rejection{words.Errorf(ErrArgument, format, args...)}) } // steps: check

// The checks call out to reject, so that they are short enough to be inlined.

func needLen(name string, got, want int) { // steps: check
	if got != want {
		rejectLen(name, got, want)
	}
}

func rejectLen(name string, got, want int) { // steps: check
	reject("%s has %s, and needs %d", name, words.Plural(got, "element"), want)
}

func (c *Comm) needOneForEachRank(name string, got int) { // steps: check
	if got != len(c.ranks) {
		reject("%s has %s, and needs %d, one for each rank", name, words.Plural(got, "element"), len(c.ranks))
	}
}

// needBlocks checks that a buffer is so many blocks of one length, without overflowing.
func (c *Comm) needBlocks(name string, got, blocks, each int) { // steps: check
	if !isBlocks(got, blocks, each) {
		reject("%s has %s, and needs %s of %d, which is %v%s", name, words.Plural(got, "element"),
			words.Plural(blocks, "block"), each, volume([]int{blocks, each}, 0), varyingHint(c.self.call.kind))
	}
}

// needDivisible checks that a buffer can be cut into so many equal blocks.
func (c *Comm) needDivisible(name string, got, blocks int) { // steps: check
	if !isBlocks(got, blocks, quotient(got, max(1, blocks))) {
		reject("%s has %s, and needs %s of one length%s", name, words.Plural(got, "element"),
			words.Plural(blocks, "block"), varyingHint(c.self.call.kind))
	}
}

func isBlocks(n, blocks, each int) bool {
	over, want := bits.Mul(uint(blocks), uint(each))
	return over == 0 && want == uint(n)
}

func (c *Comm) hasRank(rank int) bool { return uint(rank) < uint(len(c.ranks)) }

func (c *Comm) needRoot(rank int) { // steps: check
	if uint(rank) >= uint(len(c.ranks)) {
		c.rejectRank("root", rank)
	}
}

func (c *Comm) rejectRank(name string, rank int) { // steps: check
	reject("%s %d is outside [0, %d)", name, rank, len(c.ranks))
}

// nowhere is the offset of a src that may not lie in dst at all.
const nowhere = math.MinInt

// needApart checks that dst and src do not overlap, unless src starts just so
// many bytes after dst.
func needApart(dst, src []byte, offset int) { // steps: check
	if gap := bytesAfter(dst, src); gap != offset && elem.Overlap(dst, src) {
		reject("dst and src overlap, and start %d bytes apart; %s", max(gap, -gap), inPlaceHint(offset))
	}
}

// apart reports whether they would pass that check.
func apart(dst, src []byte, offset int) bool {
	return !elem.Overlap(dst, src) || bytesAfter(dst, src) == offset
}

func bytesAfter(dst, src []byte) int { return int(elem.RefOf(src).Addr - elem.RefOf(dst).Addr) }

// operator returns the call's operator, once it is known to suit the length.
func (c *call) operator() *kernel.Kernel {
	if k := c.op; k != nil && k.ForCollectives != nil { // a built-in one, which suits any length
		return k.ForCollectives
	}
	return c.usersOperator()
}

func (c *call) usersOperator() *kernel.Kernel {
	switch k := c.op; {
	case k == nil:
		reject("%w: nil", combine.ErrOp)
	case k.Err != nil:
		reject("%w", k.Err)
	case !k.Whole(c.n):
		reject("%w: %s, in records of %d", combine.ErrLength, words.Plural(c.n, "element"), k.Width)
	}
	return c.op
}
