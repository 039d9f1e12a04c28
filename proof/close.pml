/* How N processes close a job. They repeat a run with no ranks until the coordinator,
 * in process 0, finds them all in their last one, with as many frames received as sent.
 * Until a process begins to close, its ranks may leave frames behind. In any run
 * but a last one a process may tell another that it is overdue, and ping it.
 *
 * Holds: every process ends its carrier, and from then on no frame is on its way to it.
 *
 * Leaves out: late and silent processes (overdue.pml), after which the carrier is not
 * ended; and the frames between the coordinator and another, other than the outcome and the
 * verdict, which these two push before them.
 *
 * Ranks: 2 3
 * Faults: IGNORES_FRAMES NO_LAST_RUN PINGS_IN_LAST_RUN NO_PING
 *
 * Steps: close.balanced=IGNORES_FRAMES,NO_LAST_RUN
 * Steps: close.no-pings=PINGS_IN_LAST_RUN close.ping=NO_PING
 */
#define STRAYS 2 /* frames of ranks, and pings */

mtype = { DATA, OVERDUE, PING, PONG, OUTCOME, VERDICT };
chan links[N * N] = [2 * STRAYS + 1] of { mtype, byte, byte };
#define LINK(from, to) links[(from) * N + (to)]

/* What a run is for, in one process. A verdict has the least of all the processes', or else CLOSED. */
#define RANKS 0
#define CLOSING 1
#define LAST 2
#define CLOSED 3
byte stage[N];
bool reported[N];
byte traffic[N]; /* frames sent less those received, modulo 256, but for control messages */

/* The coordinator's. */
byte outcomes_due = N, least = LAST, sum;

byte strays;
/* Runs would go on for ever, and so hide a hang. So they stop after three in which nothing else has happened. */
byte idle_runs;

hidden byte q, a, b;
hidden mtype kind;

inline send_counted(to, what) {
	assert(stage[to] != CLOSED);
	traffic[me] = (traffic[me] + 1) % 256;
	LINK(me, to)!what, 0, 0
}

inline take_in(from) {
	LINK(from, me)?kind, a, b;
	if
	:: kind == OUTCOME -> outcomes_due--; least = (a < least -> a : least); sum = (sum + b) % 256
	:: kind == VERDICT ->
		stage[me] = (a == CLOSED -> CLOSED : (a == RANKS -> CLOSING : LAST));
		stage[me] = (b -> CLOSING : stage[me]);
		reported[me] = false;
		for (q : 0 .. N - 1) { assert(a != CLOSED || len(LINK(q, me)) == 0) }
	:: kind == OVERDUE
	:: else ->
		traffic[me] = (traffic[me] + 255) % 256;
		idle_runs = 0;
		if
		:: kind == PING -> send_counted(from, PONG)
		:: else
		fi
	fi
}

inline stray(to) {
	strays++;
	idle_runs = 0;
	if
	:: stage[me] == RANKS && !reported[me] -> send_counted(to, DATA)
	:: else ->
		assert(stage[to] != CLOSED);
		LINK(me, to)!OVERDUE, 0, 0;
#ifndef NO_PING
		send_counted(to, PING)
#endif
	fi
}

/* After a last run that fails for long, the next one tests the links by pings. */
inline conclude(tests_links) {
#ifdef IGNORES_FRAMES
	sum = 0;
#endif
#ifdef NO_LAST_RUN
	least = (least == CLOSING -> LAST : least);
#endif
	for (q : 0 .. N - 1) { LINK(0, q)!VERDICT, (least == LAST && sum == 0 -> CLOSED : least), tests_links }
	outcomes_due = N; least = LAST; sum = 0;
	idle_runs++
}

#ifdef PINGS_IN_LAST_RUN
#define MAY_STRAY (strays < STRAYS && stage[me] <= LAST)
#else
#define MAY_STRAY (strays < STRAYS && stage[me] < LAST)
#endif
#define HEARS(from) (stage[me] != CLOSED && nempty(LINK(from, me)))

active [N] proctype process() {
	byte me = _pid;
	if
	:: stage[me] = RANKS
	:: stage[me] = CLOSING
	fi;
	do
	:: d_step { MAY_STRAY -> stray((me + 1) % N) }
#if N > 2
	:: d_step { MAY_STRAY -> stray((me + 2) % N) }
	:: d_step { HEARS(2) -> take_in(2) }
#endif
	:: d_step { HEARS(0) -> take_in(0) }
	:: d_step { HEARS(1) -> take_in(1) }
	:: d_step { stage[me] != CLOSED && !reported[me] -> reported[me] = true; LINK(me, 0)!OUTCOME, stage[me], traffic[me] }
	:: d_step { me == 0 && outcomes_due == 0 && idle_runs <= 3 -> conclude(false) }
	:: d_step { me == 0 && outcomes_due == 0 && least == LAST && sum != 0 && strays < STRAYS -> conclude(true); idle_runs = 0 }
	:: stage[me] == CLOSED -> break
	od
}
