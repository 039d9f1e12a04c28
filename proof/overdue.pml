/* How a run ends between N processes once a context has ended in one of them. Any process
 * may begin the run late or never, and one may fall silent: of two at any moment, and of
 * three before the context ends. Ranks return, or else wait until they are stopped. Process
 * 0 has the coordinator.
 *
 * Holds: the run ends in every process that is not silent, and has begun it, if no process is
 * silent or it knows of the context's end. Those that do not give up the job all succeed or all
 * fail. None ends the run while a rank is running, unless that rank's process was found late.
 *
 * Leaves out: the causes, which differ only where the coordinator is late; what a sweep finds
 * (sweep.pml); and Quit frames, which only hasten what the pings find.
 *
 * Frames to the coordinator keep their order, and a process's first ping is among them. Any other
 * is a flag, which its receiver acts on at any later time. A process may act on an old pong.
 *
 * Ranks: 2 3
 * Faults: NO_OVERDUE NO_RELAY NO_UNWINDING NO_QUIT NO_CONCLUSION NO_OWN_VERDICT IGNORES_WORK LEAVES_UNREPORTED
 *
 * Steps: overdue.tell=NO_OVERDUE
 * Steps: overdue.relay=NO_RELAY overdue.unwind=NO_UNWINDING
 * Steps: overdue.quit=NO_QUIT overdue.ready=IGNORES_WORK,LEAVES_UNREPORTED
 * Steps: overdue.conclude=NO_CONCLUSION overdue.alone=NO_OWN_VERDICT
 */
mtype = { FAILED, OUTCOME, STATUS, OVERDUE, PING, SUCCESS, FAILURE };
chan to_coordinator[N] = [6] of { mtype };

/* How far a process has got. It is LOST once it is silent, or has given up the job. */
#define BEFORE 0
#define RUNNING 1
#define STOPPED 2
#define REPORTED 3
#define OVER 4
#define LOST 5
byte at[N];
#define IN_RUN(p) (at[p] != BEFORE && at[p] < OVER)
#define ANY_LOST (at[0] == LOST || at[1] == LOST || at[N - 1] == LOST)

#define NOBODY N
byte expired = NOBODY; /* the process whose context has ended */

/* Frames that come before a process has begun are kept, so these may be set at any time. */
bool told_to_stop[N], probed[N], overdue[N];
mtype verdict[N];

bool watching[N];
byte late[N]; /* a bit for each process whose last pong has said so */
#define BIT(p) (1 << (p))

/* The coordinator's. */
bool failure, swept;
byte outcomes_due = N, statuses_due;

mtype first_verdict; /* only an assertion reads it */

hidden mtype kind;

inline handle(what) {
	if
	:: at[0] >= OVER
	:: at[0] < OVER ->
		if
		:: what == FAILED -> failure = true
		:: what == OVERDUE -> failure = true; overdue[0] = true
		:: what == OUTCOME -> outcomes_due--
		:: what == STATUS -> statuses_due--
		:: else
		fi
	fi
}

/* What the coordinator sends itself it handles before it next acts. A frame that can change nothing is left out. */
inline tell_coordinator(from, what) {
	if
	:: from == 0 || at[0] >= OVER || what == PING && at[0] != BEFORE || what == FAILED && failure -> handle(what)
	:: else -> to_coordinator[from]!what
	fi
}

#define TELL(flag, p, value) flag[p] = (at[p] < OVER && flag[p] == 0 -> value : flag[p])
#define TELL_OTHERS(flag, value) TELL(flag, 1, value); TELL(flag, N - 1, value)

inline conclude() {
	verdict[0] = (failure -> FAILURE : SUCCESS);
	TELL_OTHERS(verdict, verdict[0])
}

inline leave(p, how) {
	at[p] = how;
	watching[p] = false; late[p] = 0; told_to_stop[p] = false; overdue[p] = false; probed[p] = false; verdict[p] = 0;
	if
	:: p == 0 -> swept = false; outcomes_due = 0; statuses_due = 0
	:: else
	fi
}

#define IS_LATE(p) (late[me] & BIT(p))
#define UNAWARE(p) (p != 0 && p != me && watching[me] && at[p] == BEFORE && !IS_LATE(p))
#define ARRIVED(p) (IS_LATE(p) && at[p] != BEFORE)
#ifdef IGNORES_WORK
#define IDLE(p) true
#else
#define IDLE(p) (p == me || IS_LATE(p) || at[p] >= REPORTED)
#endif
#ifdef LEAVES_UNREPORTED
#define LEAST STOPPED
#else
#define LEAST REPORTED
#endif
#define MAY_END (late[me] != 0 && at[me] >= LEAST && verdict[me] == 0 && IDLE(0) && IDLE(1) && IDLE(N - 1))
#define IS_QUIET(p) (at[p] != RUNNING || IS_LATE(p))
#define COORDINATES (me == 0 && IN_RUN(0) && verdict[0] == 0)
#define STOPS (told_to_stop[me] || failure && at[0] != BEFORE)

active [N] proctype process() {
	byte me = _pid;
end:	do
	/* The ranks are stopped by the process's own agent, or by the coordinator once that has a cause. */
	:: d_step { at[me] == RUNNING && STOPS -> at[me] = STOPPED; told_to_stop[me] = false; tell_coordinator(me, FAILED) }

	/* The agent. */
	:: d_step { IN_RUN(me) && probed[me] -> probed[me] = false; tell_coordinator(me, STATUS) }
	:: d_step { at[me] == STOPPED && verdict[me] == 0 -> at[me] = REPORTED; tell_coordinator(me, OUTCOME) }
	:: d_step {
		IN_RUN(me) && at[me] >= STOPPED && verdict[me] != 0 ->
		assert(first_verdict == 0 || first_verdict == verdict[me]);
		first_verdict = verdict[me];
		leave(me, OVER)
		}

	/* Its watch. */
	:: d_step {
		IN_RUN(me) && !watching[me] && expired == me ->
		watching[me] = true;
#ifndef NO_OVERDUE
		TELL_OTHERS(overdue, true);
		tell_coordinator(me, OVERDUE);
#endif
		tell_coordinator(me, PING)
		}
	:: d_step {
		IN_RUN(me) && !watching[me] && overdue[me] ->
		watching[me] = true;
#ifndef NO_RELAY
		tell_coordinator(me, FAILED);
#endif
#ifndef NO_UNWINDING
		told_to_stop[me] = at[me] == RUNNING;
#endif
		tell_coordinator(me, PING)
		}
	:: d_step { UNAWARE(1) -> late[me] = late[me] | BIT(1) }
	:: d_step { ARRIVED(0) -> late[me] = late[me] & ~BIT(0) }
	:: d_step { ARRIVED(1) -> late[me] = late[me] & ~BIT(1) }
#if N > 2
	:: d_step { UNAWARE(2) -> late[me] = late[me] | BIT(2) }
	:: d_step { ARRIVED(2) -> late[me] = late[me] & ~BIT(2) }
#endif
#ifndef NO_QUIT
	:: d_step { watching[me] && ANY_LOST -> leave(me, LOST) }
#endif
#ifndef NO_CONCLUSION
	:: d_step { MAY_END && me == 0 -> assert(IS_QUIET(1) && IS_QUIET(N - 1)); conclude() }
#endif
#ifndef NO_OWN_VERDICT
	:: d_step { MAY_END && IS_LATE(0) -> assert(IS_QUIET(1) && IS_QUIET(N - 1)); verdict[me] = FAILURE }
#endif

	/* The coordinator, which takes in this process's frames, and answers a ping even between runs. */
	:: d_step {
		nempty(to_coordinator[me]) ->
		to_coordinator[me]?kind;
		handle(kind);
		late[me] = late[me] | (kind == PING && watching[me] && at[0] == BEFORE)
		}
	:: d_step { COORDINATES && !failure && !swept && outcomes_due > 0 -> swept = true; statuses_due = N - 1; TELL_OTHERS(probed, true) }
	:: d_step { COORDINATES && statuses_due == 0 && outcomes_due == 0 -> conclude() }
	od
}

/* What may or may not happen. The processes other than 0 are alike, so the context ends in 0 or in 1. */
inline happen_in(p) {
	if
	:: d_step { at[p] == BEFORE -> at[p] = RUNNING }
	:: d_step { at[p] == RUNNING && !told_to_stop[p] -> at[p] = STOPPED }
	:: d_step { p < 2 && expired == NOBODY && IN_RUN(p) -> expired = p; told_to_stop[p] = at[p] == RUNNING; tell_coordinator(p, FAILED) }
	:: d_step { !ANY_LOST && at[p] < OVER && (N == 2 || expired == NOBODY && !swept) -> leave(p, LOST) }
	fi
}

#define HAS_ENDED(p) (!IN_RUN(p) || expired == NOBODY || ANY_LOST && expired != p && !overdue[p])

init {
end:	do
	:: happen_in(0)
	:: happen_in(1)
#if N > 2
	:: happen_in(2)
#endif
	:: d_step { !enabled(0) && !enabled(1) && !enabled(N - 1) -> assert(HAS_ENDED(0) && HAS_ENDED(1) && HAS_ENDED(N - 1)) }
	od
}
