// Package tuning holds all that depends on the CPU's model or on its caches, as data.
//
// A team has one immutable [Row]. The other packages are given it, and never look at the CPU's
// vendor, family or model. [Table.Choose] turns a row, a plan and a call into a [Variant].
//
// A row changes speed and nothing else. Any value within a field's range gives the same results,
// errors and deadlocks on any CPU. Only which overlaps between ranks are caught may differ.
package tuning

// A Row is what one CPU changes. Sizes are in bytes. In LOCKSTEP_TUNE a field has its name in
// lower case. A number is at least 0, unless its tag gives a range.
//
// Each measurement was made on two ranks. Near means inside one L3, and far between two.
type Row struct {
	// Stage is the most that two ranks stage. Staging costs a copy and saves a rendezvous, which pays while
	// src, dst and both staging buffers stay in L1. On Skylake, lending 8 KiB makes a reduction a fifth slower.
	Stage int `range:"0 1048576"`
	// PairStage is the longest block that two ranks stage in an Allgather, an Alltoall, their v forms or a halo. Both ends
	// copy at once, so lending saves no time. On a far Zen 5, bare threads that push 64 KiB take 1.2 to 1.4
	// times as long. Near they are a tenth quicker, but a virtual machine cannot tell where its cores are.
	PairStage int `range:"0 1048576"`
	// PairFold is the like for a reduction or a scan. On a far Zen 3, staging 20 KB has 1.3 to 2.7 times the speed if src is rewritten.
	PairFold int `range:"0 1048576"`
	// MessageStage is the longest message that is staged, if its buffer can be passed. On a far Zen 3 that has up to
	// twice the speed of lending if src is rewritten, and a third of it if src never is.
	MessageStage int `range:"0 1048576"`
	// Tile is how much is combined at a time, so that two operands and a result stay in L1.
	// On Skylake 2 KiB is up to 15% slower than 8 KiB, and 32 KiB no different.
	Tile int `range:"64 16777216"`
	// Partial is the most that a rank keeps of partial results, so that they stay in L2. An Allgather
	// also pushes any longer block, which takes a quarter off 1 MiB on Ice Lake.
	Partial int `range:"64 16777216"`
	// Borrow is the longest src that Borrow copies, and PairBorrow that on two ranks. The copy saves a
	// rendezvous and, on a Zen, the owner's slow stores: a fifth of a broadcast of 8 KiB on Zen 5.
	Borrow, PairBorrow int `range:"0 16384"`

	// Push has the sender copy where either side could, up to PushUpTo bytes and whenever it streams. On Zen 5
	// that is as quick as pulling near, and twice as quick far. On Skylake it is a tenth slower. Zen 4 gains
	// only while the receiver can take ownership, and Zen 2 and Zen 3 not at all.
	Push     bool
	PushUpTo int
	// PushPiece is how much of its own message each end of an exchange claims at a time. An end that
	// pulled a piece instead would slow its peer's next stores, and so find more to pull next time.
	PushPiece int `range:"64 1073741824"`
	// MovsbPush and MovsbPull are the shortest copies that go by REP MOVSB, which writes whole lines without
	// fetching them, but takes dozens of cycles to start. On Zen 3, Go's copy takes a tenth off a call of
	// 1 KiB, and on a far Zen 2 a fifth off any. On Zen 5, MOVSB takes 3 to 10% off a long pull.
	MovsbPush, MovsbPull int
	// Stream is the size of a call's data, over all the ranks of an L3, from which its stores go round the
	// caches. That takes a tenth off 16 MiB on Ice Lake. Below it they lose up to threefold, and on Skylake always.
	Stream int

	// CopyIn is the longest vector that a lent reduction first copies to its dst, for its peers to read. On a
	// Zen, a store to a line that another core has read costs as much as that read, so this spares the caller's
	// stores to src. On Zen 5 it takes a fifth off 64 KiB near, and two fifths far. Beyond the L2 it costs up
	// to a quarter near and saves up to a half far, so a virtual machine before Zen 5 goes on for longer.
	CopyIn int
	// CopyInScratch has a rank with no dst copy to scratch. On Zen 5 it costs little to push over lines that a
	// peer has read. On Zen 3 it costs a seventh to a quarter of a Reduce.
	CopyInScratch bool
	// FoldInPlace has an Allreduce in place of any length fold as it would after a copy-in, since its dst
	// already holds the operand.
	FoldInPlace bool
	// Pass has a rank send in the staging buffer that it last read, in a message or a collective of two ranks.
	// A Zen core takes away each line that it reads, so the line then crosses once for each use, and not twice.
	// From 8 to 64 KiB that saves up to an eighth near and a quarter far on Zen 5, and up to a half on Zen 2.
	Pass bool
	// A reader takes ownership of OwnFrom to OwnUpTo bytes that have crossed, by rewriting each line with itself.
	// Their sender then gets them back sooner, while they are in the reader's L2: up to twice the speed on Zen 4, and
	// 1.1 to 1.5 times on Zen 3 for staged bytes. On Zen 5 it costs a twelfth. So it does 20 to 75% on buffers
	// that are never rewritten, which on Zen 3 outweighs all that lent ones gain.
	OwnFrom, OwnUpTo int
	// OwnAhead has Loan.Piece take ownership before it reads, by AVX-512. On a far Zen 5 that doubles the speed
	// of a transpose of 64 KiB. Lines that are never rewritten are then up to six times as slow to read.
	OwnAhead bool

	// LatePrefetch has a rendezvous prefetch a line just before it needs it, and not as soon as the peer has
	// done with it. Early prefetching gains only if the next call comes at once: on Zen 5 it costs 10 to 15 ns beside work.
	LatePrefetch bool
	// PrefetchNext has a call of one line prefetch the next call's line as it ends. That takes 12% off a barrier
	// on Skylake, and a quarter on a far Zen 3. On a near Zen 2 it adds as much.
	PrefetchNext bool
	// SpinPrefetch is the longest payload that a reader keeps prefetching as it spins, so that it crosses
	// together with its flag. On Ice Lake that takes an eighth off a call, and loses from 1 KiB.
	SpinPrefetch int `range:"0 65536"`
	// WritePrefetch is the longest staging buffer that is prefetched for its next write. More brings over
	// lines that REP MOVSB would not fetch, which costs a Zen 5 up to a quarter of a call.
	WritePrefetch int
	Spin

	// NarrowCollectives has collectives use AVX2 in place of AVX-512. Skylake lowers its clock after any
	// 512-bit loop, and the data arrives no faster: AVX2 takes 9 to 15% off an Allreduce of 256 B to 64 KiB.
	// NarrowLong does so for an operator of one instruction beyond 256 KiB, where Zen 4's AVX-512 has 0.65 to 0.85 of the speed.
	// Kernels are chosen once, as the program starts.
	NarrowCollectives, NarrowLong bool
}

// Spin is the part of a row that says how a rank spins.
type Spin struct {
	// Delay is how many locked instructions a call of one line runs before it first looks at its peer's flag. A
	// look just before the peer's store costs two more transfers. On Zen 3, three take a sixth to a quarter off
	// a barrier, and six lose the gain. BorrowDelay is Delay for Borrow, which does more between two rendezvous.
	Delay, BorrowDelay int `range:"0 64"`
	// LockedSpin puts a locked instruction between two looks of a brief spin, in place of PAUSE. On Zen 5 a
	// PAUSE takes 34 ns, so this saves 10 to 17 ns. On a far Zen 3 it adds a third.
	LockedSpin bool
}

// A Way is the instructions by which bytes are copied.
type Way uint8

// The ways. Where one's instructions are missing, it is Plain.
const (
	Plain  Way = iota // Go's copy
	Movsb             // REP MOVSB
	Stream            // non-temporal stores
)

// PushWay returns how to write n bytes that another core holds, and will read next.
func (r *Row) PushWay(n int) Way { return movsbFrom(r.MovsbPush, n) }

// PullWay returns how to write n bytes that this core is likely to hold, or to read next.
func (r *Row) PullWay(n int) Way { return movsbFrom(r.MovsbPull, n) }

func movsbFrom(shortest, n int) Way {
	if n >= shortest {
		return Movsb
	}
	return Plain
}

// Pushes reports whether the sender should copy n bytes, where either side could.
func (r *Row) Pushes(n int) bool { return r.Push && (n <= r.PushUpTo || r.Streams(n, 2)) }

// Streams reports whether stores should go round the caches, if so many ranks share an L3 and each touches n bytes.
func (r *Row) Streams(n, ranks int) bool { return int64(n)*int64(ranks) >= int64(r.Stream) }

// Owns reports whether a reader should take ownership of n bytes.
func (r *Row) Owns(n int) bool { return n <= r.OwnUpTo && n >= r.OwnFrom && n > 0 }
