/* The two buffers that two members pass between them, for four rendezvous. In each, a
 * member sends a long payload in the buffer that it holds, or in its own staging; or
 * it lends that staging, or sends nothing. It then reads its peer's, for as long as it likes.
 *
 * Holds: a passed payload stays as it was sent until its reader begins the next
 * rendezvous. A member that has read one holds that buffer next.
 *
 * Leaves out: the slots and their checks (rendezvous.pml).
 *
 * Ranks: 2
 * Faults: NO_TRADE ONLY_SENDER_TRADES LENDER_TRADES READS_WHAT_IT_PASSED
 *
 * Steps: passed.long=LENDER_TRADES passed.trade=NO_TRADE
 * Steps: passed.show-trade=ONLY_SENDER_TRADES
 * Steps: passed.record=READS_WHAT_IT_PASSED
 */
#define CALLS 4
#define NONE 2 /* where a payload lies, if not in a passed buffer */
#define STAGING 3
#define MINE lies[2 * me + seq[me] % 2]
#define THEIRS lies[2 * (1 - me) + seq[me] % 2]
#define PAYLOAD(rank) (2 * seq[me] + (rank))

byte buffers[2], lies[4], seq[2], stamp[2];

active [2] proctype member() {
	byte me = _pid, holds = _pid;
	bool lends;
	do
	:: seq[me] == CALLS -> break
	:: else ->
		seq[me]++;
		lends = false;
		if
		:: buffers[holds] = PAYLOAD(me); MINE = holds
		:: MINE = STAGING
		:: MINE = NONE
		:: MINE = NONE; lends = true
		fi;
		stamp[me] = seq[me];
		stamp[1 - me] >= seq[me];
		if
#if defined(ONLY_SENDER_TRADES)
		:: MINE != NONE -> holds = 1 - holds
#elif defined(LENDER_TRADES)
		:: MINE != NONE || THEIRS != NONE || lends -> holds = 1 - holds
#elif !defined(NO_TRADE)
		:: MINE != NONE || THEIRS != NONE -> holds = 1 - holds
#endif
		:: else
		fi;
#ifdef READS_WHAT_IT_PASSED
		assert(MINE >= NONE || buffers[MINE % 2] == PAYLOAD(me));
#endif
		assert(THEIRS >= NONE || buffers[THEIRS % 2] == PAYLOAD(1 - me) && holds == THEIRS)
	od
}
