/* The rendezvous, for a line of N ranks and three calls, which is enough to reuse
 * a slot. After each call a rank reads every member's first slot. In the second
 * call one rank may have another signature, or be rejected before it meets. With
 * up to three ranks the odd call may also be the third, a rank that unwinds goes
 * on to its next call, and a sound run follows on the same slots. With five there
 * are two calls, and only the last rank is ever odd.
 *
 * Holds: a rank that passes the last stage has that call's data from every rank,
 * and no rank disagreed. Every first slot is that call's until the reader begins
 * the next. No slot of a failed run is taken for a new one. Nobody waits for ever.
 *
 * Leaves out: sleeping (readers.pml and park.pml), and long payloads, which are
 * written and read when their slot is.
 *
 * Ranks: 2 3 4 5
 * Faults: ONE_TURN FLAG_FIRST NO_FLAG NO_WAIT NO_CHECK NO_NEW_NUMBER READS_TOO_LATE
 * Faults: NO_LOOK_AT_ENTRY NO_HIGHEST NO_RESTART NO_RESUMING RESUMES_AT_ZERO NO_RESET
 *
 * Code: internal/meet/meet.go Member.Begin
 *   m.Seq++  => NO_NEW_NUMBER
 * Code: internal/meet/meet.go Member.Swap
 *   mine, theirs := s.mine[seq&1], s.theirs[seq&1]  => ONE_TURN
 *   mine.code, mine.len, mine.dst = code, m.sig.Len, m.dst
 *   mine.seq.Set(seq)  => NO_FLAG
 *   arrived := theirs.seq.Load() == seq
 *   !arrived && !m.waiter.SpinUntilSet(&theirs.seq, seq)
 *   m.waiter.Until(func() bool { return theirs.seq.Load() == seq })  => NO_WAIT
 *   panic(Mismatch{m.sig, sig})  => NO_CHECK
 * Code: internal/meet/meet.go Member.first
 *   return m.table.slots[rank][0][m.Seq&1]
 * Code: ranks/call.go Comm.enter
 *   c.meet.Seq = max(c.meet.Seq, r.team.restart)  => NO_RESUMING
 *   k.collective() && r.team.life.Signal.Raised()
 *   r.unwind(abort.Unwinding{})  => NO_LOOK_AT_ENTRY
 * Code: ranks/call.go rank.finish
 *   r.highest, r.phase = max(r.highest, r.call.comm.meet.Seq), computing  => NO_HIGHEST
 * Code: ranks/rank.go work.Finish
 *   w.restart = max(w.restart, r.highest+2)  => NO_RESTART
 * Code: internal/abort/abort.go Signal.Reset
 *   s.raised.Store(false)  => NO_RESET
 */
#define MAX(a, b) ((a) > (b) -> (a) : (b))
#define STAGES (N > 4 -> 3 : (N > 2 -> 2 : 1))
#define CALLS (N < 5 -> 3 : 2)
#ifdef ONE_TURN
#define SLOT(rank, stage, seq) slots[(rank) * 6 + (stage) * 2]
#else
#define SLOT(rank, stage, seq) slots[(rank) * 6 + (stage) * 2 + (seq) % 2]
#endif
#define MINE SLOT(me, stage, seq[me])
#define THEIRS SLOT(peer, stage, seq[me])

typedef Slot { byte flag, call, from; bool odd };
Slot slots[N * 6];
byte seq[N], highest[N], restart;
bool raised;
byte odd_rank, odd_call;
bool rejected; /* the odd call never meets */

inline read_first_slots(number, of_call) {
	for (member : 0 .. N - 1) { assert(SLOT(member, 0, number).call == of_call) }
	member = 0
}

inline swap() {
#ifdef FLAG_FIRST
	d_step { stage < STAGES -> MINE.flag = seq[me] }
#endif
	d_step {
		stage < STAGES;
		MINE.call = call;
		MINE.from = from;
		MINE.odd = (me == odd_rank && call == odd_call);
	}
	atomic {
#ifndef NO_FLAG
		MINE.flag = seq[me];
#endif
		span = 1 << stage;
		mid = me / (2 * span) * 2 * span + span;
		peer = (me >= mid -> me - span : (mid >= N -> me : mid + me % span % (N - mid < span -> N - mid : span)));
		span = 0;
		mid = 0
	}
#ifdef READS_TOO_LATE
	atomic {
		if
		:: stage == 0 && call % CALLS != 1 -> read_first_slots(seq[me] - 1, call - 1)
		:: else
		fi
	}
#endif
#ifndef NO_WAIT
	if
	:: THEIRS.flag == seq[me]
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
		peer = 0;
		stage++
	}
}

/* Calls are numbered on from one run to the next, so that a stale slot shows. */
proctype rank(byte me; byte call) {
	byte stage, from, span, mid, peer, member;
enter:
	atomic {
		call++;
#ifndef NO_RESUMING
		seq[me] = MAX(seq[me], restart);
#endif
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
		from = 1 << me
	}
	do
	:: swap()
	:: atomic {
		stage == STAGES ->
		assert(from == (1 << N) - 1 && call != odd_call); /* dst is written here */
		read_first_slots(seq[me], call);
		goto finish
		}
	od;
unwind:
	atomic { assert(odd_call != 0); raised = true }
finish:
	atomic {
#ifndef NO_HIGHEST
		highest[me] = MAX(highest[me], seq[me]);
#endif
		stage = 0;
		from = 0;
		peer = 0;
		if
		:: call % CALLS != 0 && (N <= 3 || !raised) -> goto enter
		:: else
		fi
	}
}

init {
	byte i;
	atomic {
		if
		:: skip
		:: if :: odd_call = 2 :: N <= 3 -> odd_call = 3 fi;
			if :: N < 5 -> select(odd_rank : 0 .. N - 1) :: else -> odd_rank = N - 1 fi;
			if :: rejected = true :: skip fi
		fi;
		for (i : 0 .. N - 1) { run rank(i, 0) }
	}
	_nr_pr == 1;
	if
	:: atomic {
		raised && N <= 3 ->
		for (i : 0 .. N - 1) {
#if defined(RESUMES_AT_ZERO)
			seq[i] = 0;
#elif !defined(NO_RESTART)
			restart = MAX(restart, highest[i] + 2);
#endif
			skip
		}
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
