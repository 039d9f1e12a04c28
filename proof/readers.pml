/* Whom a rendezvous wakes. N ranks, in every grid of rows and columns that they
 * fill, meet once. A rank that finds its peer missing sleeps until it is woken.
 * Where a side is no power of two, a slot has several readers, or none.
 *
 * Holds: nobody sleeps for ever, and a rank wakes only those that read its slot.
 *
 * Leaves out: the slots' contents (rendezvous.pml), and the steps of falling
 * asleep and of waking, which park.pml shows to be as good as one each.
 *
 * Ranks: 3 5 6
 * Faults: NO_WAKE WAKES_ITS_PEER WAKES_FIRST_READER WAKES_BEFORE_FLAG
 *
 * Code: topo/butterfly.go Butterfly.Step
 *   x := rank / s.stride % s.dim
 *   origin := rank - rank%(s.stride*s.dim)
 *   lo := x &^ s.span &^ (s.span - 1)
 *   mid := lo + min(s.span, s.dim-lo)
 *   hi := mid + min(s.span, s.dim-mid)
 *   step.Peer = rank - (step.Mid - step.Lo)
 *   step.Peer = step.Mid + (rank-step.Lo)%(step.Hi-step.Mid)
 * Code: topo/butterfly.go Butterfly.Readers
 *   rank >= s.Mid
 *   return s.Lo + rank - s.Mid, s.Mid, s.Hi - s.Mid
 *   return rank + s.Mid - s.Lo, s.Hi, s.Mid - s.Lo
 * Code: internal/meet/meet.go Table.Member
 *   s.reader, s.readers, s.skip = t.butterfly.Readers(rank, stage)
 * Code: internal/meet/meet.go Member.Swap
 *   mine.seq.Set(seq)
 *   theirs == nil
 *   reader := s.reader
 *   reader < s.readers
 *   reader += s.skip  => WAKES_FIRST_READER
 *   m.table.waiters[reader].Wake()  => NO_WAKE
 */
#define MIN(a, b) ((a) < (b) -> (a) : (b))
#define NOBODY 255
#define AT(rank) ((rank) * 4 + stage)

byte stages;
byte peer[N * 4], first[N * 4], limit[N * 4], stride[N * 4]; /* by rank and stage */
bool flag[N * 4], asleep[N];

inline wake_readers() {
	d_step {
#if defined(WAKES_ITS_PEER)
		asleep[peer[AT(me)]] = false;
#elif !defined(NO_WAKE)
		reader = first[AT(me)];
		do
		:: reader < limit[AT(me)] ->
			assert(peer[AT(reader)] == me);
			asleep[reader] = false;
			reader = reader + stride[AT(me)];
#ifdef WAKES_FIRST_READER
			break
#endif
		:: else -> break
		od;
#endif
		reader = 0
	}
}

proctype rank(byte me) {
	byte stage, reader;
	do
	:: stage == stages -> break
	:: d_step { stage < stages && peer[AT(me)] == NOBODY -> stage++ }
	:: stage < stages && peer[AT(me)] != NOBODY ->
#ifdef WAKES_BEFORE_FLAG
		wake_readers();
		flag[AT(me)] = true;
#else
		atomic { flag[AT(me)] = true; wake_readers() }
#endif
		do
		:: atomic { !asleep[me] && flag[AT(peer[AT(me)])] -> stage++; break }
		:: d_step { !asleep[me] && !flag[AT(peer[AT(me)])] -> asleep[me] = true }
		od
	od
}

/* plan adds the stages of a dimension with dim coordinates, which lie apart ranks apart. */
inline plan(dim, apart) {
	span = 1;
	do
	:: span < dim ->
		for (r : 0 .. N - 1) {
			lo = r / apart % dim / (2 * span) * 2 * span;
			mid = lo + MIN(span, dim - lo);
			hi = mid + MIN(span, dim - mid);
			origin = r - r % (apart * dim);
			lo = origin + lo * apart;
			mid = origin + mid * apart;
			hi = origin + hi * apart;
			peer[AT(r)] = (r >= mid -> r - (mid - lo) : (mid < hi -> mid + (r - lo) % (hi - mid) : NOBODY));
			first[AT(r)] = (r >= mid -> lo + r - mid : r + mid - lo);
			limit[AT(r)] = (r >= mid -> mid : hi);
			stride[AT(r)] = (r >= mid -> hi - mid : mid - lo)
		}
		stage++;
		span = 2 * span
	:: else -> break
	od
}

init {
	byte columns, rows, stage, span, r, origin, lo, mid, hi;
	atomic {
		select(columns : 2 .. N);
		columns = (N % columns == 0 -> columns : N);
		rows = N / columns;
		plan(columns, 1);
		plan(rows, columns);
		stages = stage;
		for (r : 0 .. N - 1) { run rank(r) }
	}
}
