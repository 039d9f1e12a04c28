/* The wide form of the rendezvous beside the one by stages, for N ranks on every binary
 * tree, cut into levels in every way. They make one call, in which any of them may have
 * another signature, and each signature has either form. Three ranks that agree make
 * three calls, each in either form, which is enough to reuse a slot. A rank that finds a
 * slot missing sleeps until it is woken.
 *
 * Holds: a rank that passes has that call's data from every rank, just once, and no rank
 * disagreed. Every first slot is then that call's, and so is each that a tally reads on
 * its way down the tree. Nobody sleeps for ever, though a rank that goes by stages wakes
 * only its own readers, and a wide one only its audience.
 *
 * Leaves out: desks and epochs (rendezvous.pml), and the steps of falling asleep
 * (park.pml) and of a List (list.pml). After a stage's peer, a rank here awaits the rest
 * of that half from the left. One of four ranks is interrupted only between nodes, or
 * where it sleeps.
 *
 * Ranks: 3 4
 * Faults: NO_FLAG FLAG_FIRST NO_FENCE NO_WAKE NO_JOIN NO_WAIT NO_CHECK ONE_TURN
 * Faults: LAST_SLOT NO_STAGED_WAKE DESCENDS_BY_STAGES
 *
 * Steps: wide.turn=ONE_TURN
 * Steps: wide.word-turn=ONE_TURN
 * Steps: wide.stamp=NO_FLAG wide.fence=NO_FENCE wide.wake=NO_WAKE wide.wait=NO_WAIT
 *   wide.agree=NO_CHECK
 * Steps: wide.join=NO_JOIN
 * Steps: readers.wake=NO_STAGED_WAKE
 * Steps: wide.hop=LAST_SLOT
 * Steps: wide.descend=DESCENDS_BY_STAGES
 */
#include "tree.inc"

#define CALLS (N > 3 -> 1 : 3)
#if N > 3
#define AT_A_NODE atomic
#else
#define AT_A_NODE
#endif
#define ME (1 << me)
#define ODD ((odd_ranks & ME) != 0)
#define WIDE ((wide_calls >> (call - 1 + ODD)) & 1)
#ifdef ONE_TURN
#define SLOT(rank, node) slots[AT(rank, node) * 2]
#else
#define SLOT(rank, node) slots[AT(rank, node) * 2 + call % 2]
#endif
#define MINE SLOT(me, node)
#define THEIRS SLOT(source, at)
/* A child is a leaf, or a node that is not in its parent's level. */
#define IS_CHILD(node) ((node) == LEAF || !(with_parent & (1 << (node))))
#ifdef LAST_SLOT
#define OPENS_HOP(rank, node) (!(with_parent & (1 << (node))))
#else
#define OPENS_HOP(rank, node) IS_CHILD(below[AT(rank, node)])
#endif

typedef Slot { byte flag, call, from; bool odd };
Slot slots[N * N * 2];
byte with_parent, wide_calls, odd_ranks, asleep; /* sets of nodes, of calls and of ranks */
byte audience[N];
bool raised;

inline fill() { d_step { MINE.call = call; MINE.from = from; MINE.odd = ODD } }

inline wake_audience() {
#ifndef NO_WAKE
	d_step { asleep = asleep & ~audience[me]; audience[me] = 0 }
#endif
	skip
}

inline publish_hop() {
#ifdef FLAG_FIRST
	MINE.flag = call;
#endif
	fill();
#ifdef NO_FENCE
	wake_audience(); /* whose load may pass the store */
#endif
#ifndef NO_FLAG
	MINE.flag = call;
#endif
#ifndef NO_FENCE
	wake_audience()
#endif
}

inline publish_stage() {
	fill();
	d_step {
		MINE.flag = call;
#ifndef NO_STAGED_WAKE
		for (member : OTHER_LO(me, node) .. OTHER_HI(me, node) - 1) {
			if :: PEER(member, node) == me -> asleep = asleep & ~(1 << member) :: else fi
		}
		member = 0
#endif
	}
}

/* hear waits for the slot of source at a node, and takes in what it says. */
inline hear() {
#ifndef NO_WAIT
	do
	:: THEIRS.flag == call -> break
	:: d_step {
		THEIRS.flag != call;
		asleep = asleep | ME;
#ifndef NO_JOIN
		if :: WIDE -> audience[source] = audience[source] | ME :: else fi
#endif
		}
		if
		:: !(asleep & ME)
		:: raised -> goto unwind
		fi
	od;
#endif
	atomic {
#ifndef NO_CHECK
		if
		:: THEIRS.odd != ODD -> goto unwind
		:: else
		fi;
#endif
		assert(THEIRS.call == call && !(from & THEIRS.from));
		from = from | THEIRS.from
	}
}

/* find_source goes down from the peer at node to whoever speaks for the child that holds member. */
inline find_source() {
	source = PEER(me, node);
	at = node;
	do
	:: IS_CHILD(below[AT(source, at)]) -> break
	:: else ->
		at = below[AT(source, at)];
		source = ((source < at) == (member < at) -> source : PEER(source, at))
	od
}

/* next_unheard sets member to the first rank of the other half that is not in from, or to its end. */
inline next_unheard() {
	member = OTHER_LO(me, node);
	do
	:: member < OTHER_HI(me, node) && from & (1 << member) -> member++
	:: else -> break
	od
}

/* descend goes down to member. What a tally reads is the slots of the children on all such ways. */
inline descend() {
	source = me;
	at = top;
	do
	:: at == LEAF -> break
	:: else ->
		source = ((source < at) == (member < at) -> source : PEER(source, at));
#ifdef DESCENDS_BY_STAGES
		assert(THEIRS.call == call);
#else
		assert(!IS_CHILD(below[AT(source, at)]) || THEIRS.call == call);
#endif
		at = below[AT(source, at)]
	od;
	source = 0
}

proctype rank(byte me) {
	byte call, node, from, member, source, at;
enter:
	atomic { call++; from = ME; node = above[AT(me, LEAF)] }
	do
	:: AT_A_NODE {
		node != LEAF && WIDE ->
		if
		:: OPENS_HOP(me, node) -> publish_hop()
		:: else
		fi;
		member = PEER(me, node);
		do
		:: d_step { member < OTHER_HI(me, node) -> find_source(); member = 0 }
			hear();
			d_step { next_unheard(); source = 0; at = 0 }
		:: else -> break
		od;
		atomic { member = 0; node = above[AT(me, node)] }
		}
	:: AT_A_NODE {
		node != LEAF && !WIDE ->
		publish_stage();
		d_step { source = PEER(me, node); at = node }
		hear();
		d_step { source = 0; at = 0; node = above[AT(me, node)] }
		}
	:: node == LEAF -> break
	od;
	atomic {
		assert(from == (1 << N) - 1 && odd_ranks == 0);
		for (member : 0 .. N - 1) {
			assert(SLOT(member, above[AT(member, LEAF)]).call == call);
			descend()
		}
		member = 0
	}
	if
	:: call < CALLS -> goto enter
	:: else -> goto done
	fi;
unwind:
	atomic { assert(odd_ranks != 0); raised = true; node = 0; from = 0; member = 0; source = 0; at = 0 }
done:
}

init {
	byte i;
	atomic {
		grow_tree();
		for (i : 1 .. N - 1) {
			if :: i != top -> with_parent = with_parent | (1 << i) :: skip fi
		}
		select(odd_ranks : 0 .. (1 << (N - 1)) - 1); /* it does not matter which signature the last rank has */
		i = (odd_ranks == 0 -> (1 << CALLS) - 1 : 3);
		select(wide_calls : 0 .. i);
		for (i : 0 .. N - 1) { run rank(i) }
	}
}
