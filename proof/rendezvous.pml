/* The rendezvous of internal/meet, for a line of N ranks and three calls, which
 * is enough to reuse a slot. In one call, one rank may have another signature.
 *
 * Holds: a rank that passes the last stage has that call's data from every rank,
 * and no rank disagreed; nobody waits for ever.
 *
 * Ranks: 3 2 4 5
 * Faults: ONE_TURN FLAG_FIRST NO_CHECK
 */
#define STAGES (N > 4 -> 3 : (N > 2 -> 2 : 1))
#define CALLS 3
#ifdef ONE_TURN
#define SLOT(rank) ((rank) * 6 + stage * 2)
#else
#define SLOT(rank) ((rank) * 6 + stage * 2 + seq % 2)
#endif

typedef Slot { byte flag, call, from; bool odd };
Slot slots[N * 6];
bool failed;
byte odd_rank, odd_call;

proctype rank(byte me) {
	byte seq, stage, from, span, mid, peer;
	for (seq : 1 .. CALLS) {
		from = 1 << me;
		for (stage : 0 .. STAGES - 1) {
#ifdef FLAG_FIRST
			slots[SLOT(me)].flag = seq;
#endif
			d_step {
				slots[SLOT(me)].call = seq;
				slots[SLOT(me)].from = from;
				slots[SLOT(me)].odd = (me == odd_rank && seq == odd_call);
				span = 1 << stage;
				mid = me / (2 * span) * 2 * span + span;
				peer = (me >= mid -> me - span : (mid >= N -> me : mid + me % span % (N - mid < span -> N - mid : span)));
			}
			slots[SLOT(me)].flag = seq;
			if
			:: slots[SLOT(peer)].flag == seq
			:: failed -> goto unwound
			fi;
			atomic {
#ifndef NO_CHECK
				if
				:: slots[SLOT(peer)].odd != slots[SLOT(me)].odd -> failed = true; goto unwound
				:: else
				fi;
#endif
				assert(slots[SLOT(peer)].call == seq);
				from = from | slots[SLOT(peer)].from;
			}
		}
		assert(from == (1 << N) - 1 && seq != odd_call); /* dst is written here */
	}
unwound:
}

init {
	byte i;
	atomic {
		if
		:: skip
		:: odd_call = 2; select(odd_rank : 0 .. N - 1)
		fi;
		for (i : 0 .. N - 1) { run rank(i) }
	}
}
