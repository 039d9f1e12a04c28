/* One loop on N ranks, whose blocks an earlier loop has left with no marks. Rank 0 has
 * three units beyond its first, and the others have none. The ranks are in blocks of two,
 * under a top block. Of three ranks, the last is alone in its block.
 *
 * Holds: each unit is claimed once. No rank waits for another. While no rank is changing
 * a piece or a mark, every piece with work can be found from the top.
 *
 * Leaves out: the two rendezvous (rendezvous.pml), the length of a claim, and which mark is followed.
 *
 * Ranks: 2 3
 * Faults: CLAIMS_BLINDLY ROBS_BLINDLY DROPS_THE_REST NO_MARK NO_SECOND_LOOK STALE_MARKS
 *
 * Steps: steal.claim=CLAIMS_BLINDLY
 * Steps: steal.rob=ROBS_BLINDLY steal.mark=NO_MARK
 * Steps: steal.hold=DROPS_THE_REST
 * Steps: steal.stale=STALE_MARKS
 * Steps: steal.look=NO_SECOND_LOOK
 */
#define UNITS 3

/* The nodes are numbered as in a heap: the top is 1, the blocks 2 and 3, and the leaves from 4. */
#define TOP 1
#define LEAF(rank) (4 + (rank))
#define IS_LEAF(node) ((node) >= 4)
#define MARK(node) (1 << (node) % 2)

/* A leaf's word is a piece. */
#define PIECE(lo, hi) ((hi) * 4 + (lo))
#define LO(piece) ((piece) % 4)
#define HI(piece) ((piece) / 4)
#define MID(piece) ((LO(piece) + HI(piece)) / 2)
#define HAS_WORK(node) (IS_LEAF(node) -> LO(word[node]) < HI(word[node]) : word[node] != 0)
#define MARKED(node) ((word[(node) / 2] & MARK(node)) != 0)

byte word[8];
byte claimed, changing, stopped; /* sets of units, of ranks and of ranks; only the assertions read these */

inline take(unit) {
	assert((claimed & 1 << unit) == 0);
	claimed = claimed | 1 << unit
}

inline check_marks() {
	for (seen : LEAF(0) .. LEAF(N - 1)) {
		assert(changing != 0 || !HAS_WORK(seen) || MARKED(seen) && MARKED(seen / 2))
	}
	seen = 0
}

inline correct_marks() {
	do
	:: atomic { at == TOP -> at = 0; changing = changing & ~(1 << me); check_marks(); break }
	:: d_step { at != TOP -> seen = word[at / 2] }
		if
		:: d_step { ((seen & MARK(at)) != 0) == HAS_WORK(at) -> at = at / 2; seen = 0 }
		:: ((seen & MARK(at)) != 0) != HAS_WORK(at) ->
			d_step {
				if
				:: word[at / 2] == seen ->
					word[at / 2] = seen ^ MARK(at);
					changing = changing | 1 << me;
#ifdef NO_SECOND_LOOK
					at = at / 2
#endif
				:: else
				fi;
				seen = 0
			}
		fi
	od
}

proctype rank(byte me) {
	byte at, seen;
claim:
	seen = word[LEAF(me)];
	if
	:: LO(seen) < HI(seen) ->
		d_step {
			if
#ifdef CLAIMS_BLINDLY
			:: true ->
#else
			:: word[LEAF(me)] == seen ->
#endif
				word[LEAF(me)] = seen + 1;
				take(LO(seen))
			:: else
			fi;
			seen = 0
		}
		goto claim
	:: d_step { LO(seen) == HI(seen) -> at = LEAF(me); seen = 0 }
	fi;
mend:
	correct_marks();
search:
	if
	:: d_step { word[LEAF(me) / 2] != 0 -> at = LEAF(me) / 2 }
	:: word[LEAF(me) / 2] == 0 ->
		if
		:: d_step { word[TOP] != 0 -> at = TOP }
		:: word[TOP] == 0 -> goto stop
		fi
	fi;
	do
	:: d_step { !IS_LEAF(at) && word[at] & 1 -> at = 2 * at }
	:: d_step { !IS_LEAF(at) && word[at] & 2 -> at = 2 * at + 1 }
	:: !HAS_WORK(at) -> goto mend
	:: atomic { IS_LEAF(at) && HAS_WORK(at) -> seen = word[at]; break }
	od;
	if
#ifdef ROBS_BLINDLY
	:: d_step { true ->
#else
	:: atomic { word[at] != seen -> at = 0; seen = 0; goto search }
	:: d_step { word[at] == seen ->
#endif
		word[at] = PIECE(LO(seen), MID(seen)); take(MID(seen)); at = 0 }
	fi;
	d_step {
#ifndef DROPS_THE_REST
		word[LEAF(me)] = PIECE(MID(seen) + 1, HI(seen));
#endif
		changing = changing | 1 << me; at = LEAF(me); seen = 0
	}
#ifdef NO_MARK
	at = TOP;
#endif
	correct_marks();
	goto claim;
stop:
	skip;
	d_step {
		stopped = stopped | 1 << me;
		assert(stopped != (1 << N) - 1 || claimed == (1 << UNITS) - 1)
	}
}

init {
	atomic {
		word[LEAF(0)] = PIECE(0, UNITS);
#ifndef STALE_MARKS
		word[TOP] = (N > 2 -> 3 : 1); word[2] = 3; word[3] = (N > 2 -> 1 : 0);
#endif
		run rank(0);
		run rank(1);
#if N > 2
		run rank(2)
#endif
	}
}
