/* The drain after a failure. There are three scopes: two communicators, and the
 * team's messages. In a call a rank works in its peers' buffers, sleeps while it
 * is marked busy, or copies a message under its second guard. It may panic in any
 * of these, and the run's context may end at any moment. Rank 0 holds a lock of
 * the user's until it has left. It is no member of OTHER, whose operator needs
 * that lock. With two ranks, a second run follows on the same scopes, and a rank
 * may also wait for a started call, in which it is busy only during a task. With
 * three, rank 0 has a message that rank 1 copies, and rank 2 has none.
 *
 * Holds: nobody touches a buffer that has gone back to its user, and nobody waits
 * for ever.
 *
 * Leaves out: the rendezvous that ends a sound call (rendezvous.pml); the steps of
 * falling asleep (park.pml); the sharing of a message's pieces (mail_loan.pml), each
 * of which is one copy here; and a box's lock, whose holder waits for no rank and
 * lets go of it before it drains.
 *
 * Ranks: 2 3
 * Faults: NO_MARK NO_LOOK LOOK_BEFORE_MARK NO_EXIT_UNMARK INNER_EXIT_UNMARKS NO_DROP_UNMARK
 * Faults: STAYS_BUSY NO_RELEASE NO_RELEASE_LOCK NO_BROADCAST NO_WAIT NO_SWEEP_LOOK
 * Faults: STALE_SWEEP NO_RESET_COUNT ONE_SCOPE NO_INTERRUPT
 * Faults: NO_BLAME NO_DROP NO_MAIL_DROP DROPS_MAIL_LATE NO_DRAIN NO_MAIL_DRAIN
 * Faults: NO_LEND_ENTER NO_RECLAIM_EXIT NO_COPY_ENTER NO_COPY_EXIT
 * Faults: NO_TASK_ENTER NO_TASK_EXIT NO_TASK_DROP NO_STARTED_DRAIN
 *
 * Steps: drain.mark=NO_MARK drain.look=NO_LOOK
 * Steps: drain.outermost=INNER_EXIT_UNMARKS drain.exit=NO_EXIT_UNMARK
 * Steps: drain.drop=NO_DROP_UNMARK
 * Steps: drain.unmark=STAYS_BUSY drain.release=NO_RELEASE
 * Steps: drain.release-lock=NO_RELEASE_LOCK drain.broadcast=NO_BROADCAST
 * Steps: drain.restart-sweep=STALE_SWEEP drain.sweep=NO_SWEEP_LOOK
 * Steps: drain.wait=NO_WAIT
 * Steps: drain.count-reset=NO_RESET_COUNT
 * Steps: park.interrupt=NO_INTERRUPT
 * Steps: drain.blame=NO_BLAME drain.begin=NO_DRAIN
 * Steps: drain.drop-call=NO_DROP drain.drop-task=NO_TASK_DROP drain.started=NO_STARTED_DRAIN
 *   drain.drop-mail=NO_MAIL_DROP drain.mail=NO_MAIL_DRAIN drain.each=NO_DRAIN
 * Steps: drain.lend=NO_LEND_ENTER
 * Steps: drain.work-reclaim=NO_RECLAIM_EXIT drain.work-exit=NO_RECLAIM_EXIT
 * Steps: drain.reclaim=NO_RECLAIM_EXIT
 * Steps: drain.replay-lend=NO_LEND_ENTER drain.replay-reclaim=NO_RECLAIM_EXIT
 * Steps: drain.halo=NO_LEND_ENTER
 * Steps: drain.faces=NO_LEND_ENTER
 * Steps: drain.show=NO_LEND_ENTER drain.show-late=NO_LEND_ENTER
 * Steps: drain.shown=NO_LEND_ENTER
 * Steps: drain.take-back=NO_RECLAIM_EXIT
 * Steps: drain.offer=NO_LEND_ENTER
 * Steps: drain.deliver=NO_RECLAIM_EXIT
 * Steps: drain.task=NO_TASK_ENTER drain.task-exit=NO_TASK_EXIT
 * Steps: drain.unbuffer=NO_COPY_ENTER drain.unbuffer-exit=NO_COPY_EXIT drain.copy=NO_COPY_ENTER
 *   drain.copy-exit=NO_COPY_EXIT
 * Steps: drain.piece=NO_COPY_ENTER drain.piece-exit=NO_COPY_EXIT
 * Steps: drain.check=NO_LOOK
 * Steps: drain.unwind=NO_LOOK
 */
#define WORLD 0
#define MAIL 1
#define OTHER 2
#ifdef ONE_SCOPE
#define SCOPE(s) ((s) == OTHER -> WORLD : (s))
#else
#define SCOPE(s) (s)
#endif
#define ME (1 << me)

typedef Scope {
	byte busy, waiting; /* sets of ranks */
	bool locked;
	byte idle, resets
};
Scope scopes[3];
#define S(s) scopes[SCOPE(s)]

bool raised, user_lock;
byte resets, asleep;
bool returned[3]; /* by scope: a buffer lent there has gone back to its user */

#ifdef NO_SWEEP_LOOK
#define CAN_SWEEP(s) (S(s).idle < N)
#else
#define CAN_SWEEP(s) (S(s).idle < N && !(S(s).busy >> S(s).idle & 1))
#endif

/* A sweep begins with this, and then takes a step for each guard. */
inline refresh(s) {
#ifndef STALE_SWEEP
	S(s).idle = (S(s).resets == resets -> S(s).idle : 0);
#endif
	S(s).resets = resets
}

inline lock(s) { d_step { !S(s).locked -> S(s).locked = true; refresh(s) } }

inline release(s) {
#ifdef NO_RELEASE_LOCK
	d_step { refresh(s) }
#else
	lock(s);
#endif
	do
	:: d_step { CAN_SWEEP(s) -> S(s).idle++ }
	:: atomic {
		!CAN_SWEEP(s) ->
#ifndef NO_BROADCAST
		S(s).waiting = (S(s).idle == N -> 0 : S(s).waiting);
#endif
#ifndef NO_RELEASE_LOCK
		S(s).locked = false;
#endif
		break
		}
	od
}

inline unmark(s) {
#ifndef STAYS_BUSY
	S(s).busy = S(s).busy & ~ME;
#endif
	if
#ifndef NO_RELEASE
	:: raised -> release(s)
#endif
	:: else
	fi
}

inline check() {
	atomic { if :: raised -> goto unwind :: else fi }
}

inline enter(s, depth) {
#ifdef LOOK_BEFORE_MARK
	check();
#endif
	d_step {
		depth++;
#ifndef NO_MARK
		S(s).busy = S(s).busy | ME
#endif
	}
#if !defined(NO_LOOK) && !defined(LOOK_BEFORE_MARK)
	check()
#endif
}

inline leave(s, depth) {
	depth--;
	if
#if defined(INNER_EXIT_UNMARKS)
	:: true -> unmark(s)
#elif !defined(NO_EXIT_UNMARK)
	:: depth == 0 -> unmark(s)
#endif
	:: else
	fi
}

inline drop(s, depth) {
	if
#ifndef NO_DROP_UNMARK
	:: depth > 0 -> depth = 0; unmark(s)
#endif
	:: else
	fi
}

inline drain(s) {
	lock(s);
	do
	:: d_step { CAN_SWEEP(s) -> S(s).idle++ }
	:: atomic { S(s).idle == N -> S(s).locked = false; break }
	:: S(s).idle < N && !CAN_SWEEP(s) ->
#ifdef NO_WAIT
		atomic { S(s).locked = false; break }
#else
		d_step { S(s).waiting = S(s).waiting | ME; S(s).locked = false }
		d_step { !(S(s).waiting & ME) && !S(s).locked -> S(s).locked = true }
#endif
	od
}

/* touch works in the peers' buffers, and may panic there. */
inline touch(s) {
	atomic { assert(!returned[s]); if :: skip :: goto unwind fi }
}

inline fail() {
	if
	:: d_step { !raised -> raised = true }
#ifndef NO_INTERRUPT
		asleep = 0
#endif
	:: else
	fi
}

inline copy_message() {
#ifndef NO_COPY_ENTER
	enter(MAIL, copying);
#endif
	touch(MAIL);
#if !defined(NO_COPY_ENTER) && !defined(NO_COPY_EXIT)
	leave(MAIL, copying)
#endif
}

inline task() {
#ifndef NO_TASK_ENTER
	enter(WORLD, lending);
#endif
	touch(WORLD);
#if !defined(NO_TASK_ENTER) && !defined(NO_TASK_EXIT)
	leave(WORLD, lending)
#endif
}

/* wait may copy a message, from its sender or to its receiver. Then it ends, or sleeps
 * for a peer that never comes. */
inline wait() {
	if
	:: pending && (N == 2 || me == 1) -> copy_message()
	:: skip
	fi;
	if
	:: skip
	:: atomic { !raised -> asleep = asleep | ME }
		!(asleep & ME) -> goto unwind
	:: raised -> goto unwind
	fi
}

/* A rank makes one call. A sound one leaves nothing behind for another to find. */
proctype rank(byte me) {
	byte comm = WORLD, lending, copying; /* the last two are its guards' depths */
	bool pending, lent, started, dropped;
	if
	:: me < 2 -> pending = true
	:: N == 2 || me == 2
	fi;
	if
	:: wait()
	:: atomic { N == 2 && !pending -> started = true; lent = true }
		if
		:: skip
		:: task()
		fi;
		wait()
	:: if
		:: me > 0 -> comm = OTHER
		:: skip
		fi;
#ifndef NO_LEND_ENTER
		enter(comm, lending);
#endif
		lent = true;
		if
		:: N == 2 -> enter(comm, lending); leave(comm, lending) /* a call inside a call, as in a long Gatherv */
		:: skip
		fi;
		comm != OTHER || me < N - 1 || !user_lock; /* the last rank runs the operator */
		touch(comm);
		wait();
		lent = false;
#if !defined(NO_LEND_ENTER) && !defined(NO_RECLAIM_EXIT)
		leave(comm, lending)
#endif
	fi;
	goto left;
unwind:
#ifndef NO_BLAME
	fail();
#endif
#ifdef NO_STARTED_DRAIN
	dropped = (lending > 0);
#else
	dropped = (lending > 0 || started);
#endif
#ifdef NO_TASK_DROP
	lending = (started -> 0 : lending); /* and the mark stays */
#endif
#ifndef NO_DROP
	drop(comm, lending);
#endif
#if !defined(NO_MAIL_DROP) && !defined(DROPS_MAIL_LATE)
	drop(MAIL, copying);
#endif
	if
#ifndef NO_DRAIN
	:: dropped -> drain(comm)
#endif
	:: else
	fi;
#ifdef DROPS_MAIL_LATE
	drop(MAIL, copying);
#endif
	if
#ifndef NO_MAIL_DRAIN
	:: pending -> drain(MAIL)
#endif
	:: else
	fi;
	atomic {
		returned[comm] = returned[comm] || lent;
		returned[MAIL] = returned[MAIL] || pending
	}
left:
	atomic { user_lock = user_lock && me != 0; comm = 0; pending = false; lent = false; started = false; dropped = false }
}

init {
	byte i, runs;
	for (runs : 1 .. (N == 2 -> 2 : 1)) {
		atomic {
			user_lock = true;
			for (i : 0 .. N - 1) { run rank(i) }
		}
		fail(); /* the context ends */
		atomic {
			_nr_pr == 1;
#ifndef NO_RESET_COUNT
			resets++;
#endif
			raised = false;
			for (i : 0 .. 2) { returned[i] = false }
		}
	}
}
