/* Climbing, as N ranks start one call. A block has two children, or one at the end
 * of the line, so up to four ranks have one level below the top, and five have two.
 * A stamp is set by a plain store, as in park.pml. After its start a rank waits, or
 * does nothing more. Of five ranks only the first may wait.
 *
 * Holds: each block is folded once, after its children and before its stamp shows.
 * Every wait ends, with no more from the others than their starts.
 *
 * Leaves out: rings and their reuse (started.pml), and the steps of a List (list.pml).
 *
 * Ranks: 3 4 5
 * Faults: NO_START_FENCE NO_CLIMB NO_LOOK NO_CLAIM NO_BLOCK_STAMP STAMP_FIRST NO_BLOCK_FENCE NO_WAKE
 *
 * Steps: started.publish climb.fence=NO_START_FENCE climb.start=NO_CLIMB started.wake=NO_WAKE
 * Steps: climb.look=NO_LOOK climb.claim=NO_CLAIM climb.fill climb.stamp=NO_BLOCK_STAMP
 *   climb.block-fence=NO_BLOCK_FENCE
 */
#define TOP (N > 4 -> 2 : 1)
#define ME (1 << me)

/* These name the children of a level's blocks, by their first ranks, as members of a set. */
#define CHILD(level, first) (1 << ((level) * N + (first)))
#define FIRST (me >> (level + 1) << (level + 1))
#define BLOCK CHILD(level + 1, FIRST)

int stamped, claimed, folded;
int buffered[N]; /* stamps that only their writer sees yet */
byte sleepers;

#define SEES(child) ((stamped | buffered[me]) & (child))

inline fence(rank) { d_step { stamped = stamped | buffered[rank]; buffered[rank] = 0 } }

inline stamp() {
#ifndef NO_BLOCK_STAMP
	buffered[me] = buffered[me] | BLOCK;
#endif
	skip
}

inline fold() {
	d_step {
		assert(!(folded & BLOCK));
		assert(folded & CHILD(level, FIRST));
		assert(FIRST + (1 << level) >= N || folded & CHILD(level, FIRST + (1 << level)));
		folded = folded | BLOCK
	}
}

inline look(first) {
#ifndef NO_LOOK
	if
	:: first < N && !SEES(CHILD(level, first)) -> goto started
	:: else
	fi;
#endif
	skip
}

active [N] proctype rank() {
	byte me = _pid, level, seen;
	d_step { folded = folded | CHILD(0, me); buffered[me] = CHILD(0, me) }
#ifndef NO_START_FENCE
	fence(me);
#endif
#ifndef NO_CLIMB
	for (level : 0 .. TOP - 1) {
		look(FIRST);
		look(FIRST + (1 << level));
		atomic {
			fence(me); /* as any atomic write is */
			if
#ifndef NO_CLAIM
			:: claimed & BLOCK -> goto started
#endif
			:: else -> claimed = claimed | BLOCK
			fi
		}
#ifdef STAMP_FIRST
		stamp();
		fold();
#else
		fold();
		stamp();
#endif
#ifndef NO_BLOCK_FENCE
		fence(me)
#endif
	}
#endif
#ifndef NO_WAKE
	sleepers = 0;
#endif
started:
	level = 0;
	if
	:: skip
	:: N < 5 || me == 0 ->
		do
		:: seen >= N -> break
		:: else ->
			sleepers = sleepers | ME;
			if
			:: d_step { SEES(CHILD(TOP, seen)) -> assert(folded & CHILD(TOP, seen)); seen = seen + (1 << TOP) }
			:: !SEES(CHILD(TOP, seen)) -> !(sleepers & ME)
			fi
		od
	fi
}

active proctype memory() {
end:	do
	:: atomic { buffered[0] -> fence(0) }
	:: atomic { buffered[1] -> fence(1) }
	:: atomic { buffered[2] -> fence(2) }
#if N > 3
	:: atomic { buffered[3] -> fence(3) }
#endif
#if N > 4
	:: atomic { buffered[4] -> fence(4) }
#endif
	od
}
