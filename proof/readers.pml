/* Whom a rendezvous wakes. N ranks, on every binary tree, have one rendezvous. A rank that
 * finds its peer missing sleeps until it is woken. Where the halves of a node are
 * unequal, a slot has several readers, or none.
 *
 * Holds: nobody sleeps for ever, and a rank wakes only those that read its slot.
 *
 * Leaves out: the slots' contents (rendezvous.pml), and the steps of falling
 * asleep and of waking, which park.pml shows to be as good as one each.
 *
 * Ranks: 3 4 5
 * Faults: NO_WAKE WAKES_ITS_PEER WAKES_FIRST_READER WAKES_BEFORE_FLAG
 *
 * Steps: readers.each=WAKES_FIRST_READER
 * Steps: readers.list=WAKES_ITS_PEER
 * Steps: readers.wake=NO_WAKE
 */
#include "tree.inc"

bool flag[N * N], asleep[N];

inline wake_readers() {
	d_step {
#if defined(WAKES_ITS_PEER)
		asleep[PEER(me, node)] = false;
#elif !defined(NO_WAKE)
		reader = OTHER_LO(me, node) + me - OWN_LO(me, node);
		do
		:: reader < OTHER_HI(me, node) ->
			assert(PEER(reader, node) == me);
			asleep[reader] = false;
			reader = reader + OWN_HI(me, node) - OWN_LO(me, node);
#ifdef WAKES_FIRST_READER
			break
#endif
		:: else -> break
		od;
#endif
		reader = 0
	}
}

proctype rank(byte me; byte node) {
	byte reader;
	do
	:: node == LEAF -> break
	:: else ->
#ifdef WAKES_BEFORE_FLAG
		wake_readers();
		flag[AT(me, node)] = true;
#else
		atomic { flag[AT(me, node)] = true; wake_readers() }
#endif
		do
		:: atomic { !asleep[me] && flag[AT(PEER(me, node), node)] -> node = above[AT(me, node)]; break }
		:: d_step { !asleep[me] && !flag[AT(PEER(me, node), node)] -> asleep[me] = true }
		od
	od
}

init {
	byte i;
	atomic {
		grow_tree();
		for (i : 0 .. N - 1) { run rank(i, above[AT(i, LEAF)]) }
	}
}
