/* The rendezvous, for N ranks on every binary tree, and three calls, which is enough
 * to reuse a slot. After each call a rank reads every member's first slot, and goes
 * down the tree to every member, as a tally does. In the second call one rank may
 * have another signature, or be rejected before its rendezvous. With up to three ranks
 * the odd call may also be the third, a rank that unwinds goes on to its next call,
 * and a sound run follows in a new epoch.
 *
 * Holds: a rank that passes the last stage has that call's data from every rank,
 * and no rank disagreed. Every slot that it then reads is on a desk, and is that
 * call's until the reader begins the next. No slot of a failed run is taken for a
 * new one. Nobody waits for ever.
 *
 * Leaves out: sleeping (readers.pml and park.pml); long payloads, which are written
 * and read when their slot is; and the count of started calls in a stamp, which is
 * compared as a signature is.
 *
 * Ranks: 2 3 4
 * Faults: ONE_TURN FLAG_FIRST NO_FLAG NO_WAIT NO_CHECK NO_NEW_NUMBER READS_TOO_LATE
 * Faults: NO_DESK DESCENDS_BY_FIRST NO_LOOK_AT_ENTRY NO_NEW_EPOCH STALE_TABLE NO_RESET
 *
 * Steps: rendezvous.desk=NO_DESK
 * Steps: rendezvous.number=NO_NEW_NUMBER rendezvous.turn=ONE_TURN
 * Steps: rendezvous.fill rendezvous.stamp=NO_FLAG rendezvous.wait=NO_WAIT rendezvous.agree=NO_CHECK
 * Steps: rendezvous.word-fill rendezvous.word-stamp=NO_FLAG rendezvous.word-spin=NO_WAIT
 *   rendezvous.word-compare=NO_CHECK
 * Steps: rendezvous.word-wait=NO_WAIT rendezvous.word-agree=NO_CHECK
 * Steps: rendezvous.descend=DESCENDS_BY_FIRST
 * Steps: rendezvous.table=STALE_TABLE
 * Steps: rendezvous.rejoin=NO_NEW_EPOCH rendezvous.entry=NO_LOOK_AT_ENTRY
 * Steps: rendezvous.epoch=NO_NEW_EPOCH
 * Steps: drain.reset=NO_RESET
 */
#include "tree.inc"

#define CALLS 3
#ifdef ONE_TURN
#define SLOT(rank, node, seq) slots[AT(rank, node) * 2]
#else
#define SLOT(rank, node, seq) slots[AT(rank, node) * 2 + (seq) % 2]
#endif
#define MINE SLOT(me, node, seq[me])
#define THEIRS SLOT(PEER(me, node), node, seq[me])

typedef Slot { byte flag, call, from; bool odd };
Slot slots[N * N * 2];
byte seq[N];
bool desk[N], raised;
byte odd_rank, odd_call;
bool rejected; /* the odd call never comes to the rendezvous */

inline read_first_slots(number, of_call) {
	for (member : 0 .. N - 1) { assert(desk[member] && SLOT(member, above[AT(member, LEAF)], number).call == of_call) }
	member = 0
}

/* descend goes down to each member. On the way, guide is a rank of the node. */
inline descend() {
	for (member : 0 .. N - 1) {
		guide = me;
		node = top;
		do
		:: node == LEAF -> break
		:: else ->
#ifdef DESCENDS_BY_FIRST
			guide = lo[node];
#endif
			assert(SLOT((guide < node -> guide : PEER(guide, node)), node, seq[me]).call == call);
			guide = ((guide < node) == (member < node) -> guide : PEER(guide, node));
			node = below[AT(guide, node)]
		od;
		assert(guide == member)
	}
	member = 0;
	guide = 0
}

inline swap() {
#ifdef FLAG_FIRST
	d_step { node != LEAF -> MINE.flag = seq[me] }
#endif
	d_step {
		node != LEAF;
		MINE.call = call;
		MINE.from = from;
		MINE.odd = (me == odd_rank && call == odd_call);
	}
#ifndef NO_FLAG
	MINE.flag = seq[me];
#endif
#ifdef READS_TOO_LATE
	atomic {
		if
		:: node == above[AT(me, LEAF)] && call % CALLS != 1 -> read_first_slots(seq[me] - 1, call - 1)
		:: else
		fi
	}
#endif
#ifndef NO_WAIT
	if
	:: desk[PEER(me, node)] && THEIRS.flag == seq[me]
	:: raised -> goto unwind
	fi;
#endif
	atomic {
#ifndef NO_CHECK
		if
		:: THEIRS.odd != MINE.odd -> goto unwind
		:: else
		fi;
#endif
		assert(THEIRS.call == call);
		from = from | THEIRS.from;
		node = above[AT(me, node)]
	}
}

/* Calls are numbered on from one run to the next, so that a stale slot shows. */
proctype rank(byte me; byte call) {
	byte node, from, member, guide;
#ifndef NO_DESK
	desk[me] = true;
#endif
enter:
	atomic {
		call++;
		if
#ifndef NO_LOOK_AT_ENTRY
		:: raised -> goto unwind
#endif
		:: rejected && me == odd_rank && call == odd_call -> goto unwind
		:: else
		fi;
#ifndef NO_NEW_NUMBER
		seq[me]++;
#endif
		from = 1 << me;
		node = above[AT(me, LEAF)]
	}
	do
	:: swap()
	:: atomic {
		node == LEAF ->
		assert(from == (1 << N) - 1 && call != odd_call); /* dst is written here */
		d_step { read_first_slots(seq[me], call); descend() }
		goto finish
		}
	od;
unwind:
	atomic { assert(odd_call != 0); raised = true }
finish:
	atomic {
		node = LEAF;
		from = 0;
		if
		:: call % CALLS != 0 && (N <= 3 || !raised) -> goto enter
		:: else
		fi
	}
}

init {
	byte i;
	atomic {
		grow_tree();
		if
		:: skip
		:: if :: odd_call = 2 :: N <= 3 -> odd_call = 3 fi;
			select(odd_rank : 0 .. N - 1);
			if :: rejected = true :: skip fi
		fi;
		for (i : 0 .. N - 1) { run rank(i, 0) }
	}
	_nr_pr == 1;
	if
	:: atomic {
		raised && N <= 3 ->
#ifndef NO_NEW_EPOCH
		for (i : 0 .. N - 1) { seq[i] = 0 }
#ifndef STALE_TABLE
		for (i : 0 .. N - 1) { desk[i] = false }
		for (i : 0 .. N * N * 2 - 1) { slots[i].flag = 0; slots[i].call = 0; slots[i].from = 0; slots[i].odd = false }
#endif
#endif
#ifndef NO_RESET
		raised = false;
#endif
		odd_call = 0;
		odd_rank = 0;
		rejected = false;
		for (i : 0 .. N - 1) { run rank(i, CALLS) }
		}
	:: else
	fi
}
