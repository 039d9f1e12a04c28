/* How a run ends between N processes, none of which is late or silent. The ranks of
 * a process send messages to other processes, sleep until one comes, return or fail.
 * Process 0 has the coordinator, which sweeps for a deadlock and sends the verdict.
 * Messages arrive in any order. A control message is a flag, which its receiver
 * acts on at any later time. One to the coordinator only adds to its sums.
 *
 * Holds: the run ends in every process, with one verdict, and only once all ranks have
 * stopped. It is a success only if no rank has failed and no message is left. A deadlock
 * is reported only if no rank can go on, and messages only if some are left.
 *
 * Leaves out: how a process finds its own ranks at rest (deadlock.pml); deadlines
 * (overdue.pml); and who takes the agent's turns, which are one at a time.
 *
 * Ranks: 2 3
 * Faults: NO_STOP NO_SWEEP IGNORES_LEFTOVERS IGNORES_FRAMES ONE_SWEEP IGNORES_CHANGE RESTS_UNREPORTED
 *
 * Steps: sweep.stop=NO_STOP
 * Steps: sweep.leftovers=IGNORES_LEFTOVERS sweep.probe=NO_SWEEP
 * Steps: sweep.frames=IGNORES_FRAMES sweep.again=ONE_SWEEP,IGNORES_CHANGE
 * Steps: sweep.reported=RESTS_UNREPORTED
 */
#if N == 2
#define MESSAGES 4 /* which can mislead two sweeps in a row */
#else
#define MESSAGES 2
#endif

/* A process's ranks are taken as one. */
#define AWAKE 0
#define ASLEEP 1
#define RETURNED 2
byte ranks[N], sent[N], received[N];
byte balance[N]; /* messages sent less those matched, modulo 256 */
byte coming[N];  /* messages on their way to it */
bool failed[N], probed[N], reported[N];

/* The coordinator's. */
#define NO_SWEEP_BEFORE 255
mtype = { FAILURE, DEADLOCK, UNFINISHED, SUCCESS };
mtype cause, verdict;
byte outcomes_due = N, outcomes_balance, sum_sent, sum_received, before = NO_SWEEP_BEFORE;
bool sweeping, busy, sleepers;

/* Only the assertions and the bounds read these. */
byte messages, unmatched;
bool any_failed;
/* Sweeps would go on for ever, and so hide a hang. So they stop after two in which nothing else has happened. */
byte idle_sweeps;

#define FOR_ALL(holds) (holds(0) && holds(1) && holds(N - 1))
#define RUNS(p) (ranks[p] == AWAKE && !failed[p])
#define IS_STUCK(p) (!RUNS(p) && coming[p] == 0)
#define HAS_RETURNED(p) (ranks[p] == RETURNED)
#define HAS_ANSWERED(p) !probed[p]
#ifdef RESTS_UNREPORTED
#define RESTS(p) (!failed[p] && ranks[p] != AWAKE)
#else
#define RESTS(p) (!failed[p] && (ranks[p] == ASLEEP || reported[p]))
#endif
#ifdef IGNORES_LEFTOVERS
#define ALL_IN (outcomes_due == 0)
#else
#define ALL_IN (outcomes_due == 0 && (cause != 0 || outcomes_balance == 0))
#endif

inline decide(why) { cause = (cause == 0 -> why : cause) }

inline fail() {
	failed[me] = true;
	any_failed = true;
	ranks[me] = AWAKE /* to unwind */
}

inline send(to) {
	messages++;
	coming[to]++;
	sent[me]++;
	balance[me] = (balance[me] + 1) % 256
}

inline receive() {
	coming[me]--;
	received[me]++;
	if
	:: failed[me] || HAS_RETURNED(me) -> unmatched++
	:: else -> balance[me] = (balance[me] + 255) % 256; ranks[me] = AWAKE
	fi
}

inline answer() {
	probed[me] = false;
	busy = busy || !RESTS(me);
	sleepers = !busy && (sleepers || ranks[me] == ASLEEP);
	sum_sent = (busy -> 0 : sum_sent + sent[me]);
	sum_received = (busy -> 0 : sum_received + received[me])
}

inline report() {
	reported[me] = true;
	outcomes_due--;
	outcomes_balance = (outcomes_balance + balance[me]) % 256;
	cause = (failed[me] && cause == 0 -> FAILURE : cause)
}

active [N] proctype process() {
	byte me = _pid;
	do
	/* The ranks. */
	:: d_step { RUNS(me) && messages < MESSAGES && !any_failed -> send((me + 1) % N); idle_sweeps = 0 }
#if N > 2
	:: d_step { RUNS(me) && messages < MESSAGES && !any_failed -> send((me + 2) % N); idle_sweeps = 0 }
#endif
	:: d_step { RUNS(me) -> ranks[me] = ASLEEP; idle_sweeps = 0 }
	:: d_step { ranks[me] == AWAKE -> ranks[me] = RETURNED; idle_sweeps = 0 }
	:: d_step { RUNS(me) && !any_failed && messages < MESSAGES - 1 -> fail() }

	/* The agent. */
	:: d_step { coming[me] > 0 -> receive(); idle_sweeps = 0 }
#ifndef NO_STOP
	:: d_step { cause != 0 && !HAS_RETURNED(me) && !failed[me] -> fail() }
#endif
	:: d_step { probed[me] -> answer() }
	:: d_step { HAS_RETURNED(me) && !reported[me] -> report(); idle_sweeps = 0 }
	:: verdict != 0 -> break
	od
}

inline end_sweep() {
#ifdef IGNORES_FRAMES
	sum_received = sum_sent;
#endif
#ifdef ONE_SWEEP
	before = sum_sent;
#endif
#ifdef IGNORES_CHANGE
	before = (before == NO_SWEEP_BEFORE -> before : sum_sent);
#endif
	if
	:: busy || sum_sent != sum_received -> before = NO_SWEEP_BEFORE
	:: else ->
		if
		:: before != sum_sent -> before = sum_sent
		:: before == sum_sent && sleepers -> assert(FOR_ALL(IS_STUCK)); decide(DEADLOCK)
		:: before == sum_sent && !sleepers && outcomes_balance != 0 -> assert(unmatched > 0); decide(UNFINISHED)
		:: else
		fi
	fi;
	sweeping = false; busy = false; sleepers = false; sum_sent = 0; sum_received = 0
}

active proctype coordinator() {
	do
#ifndef NO_SWEEP
	:: d_step {
		!sweeping && !ALL_IN && cause == 0 && RESTS(0) && idle_sweeps < 2 ->
		idle_sweeps++;
		sweeping = true; probed[0] = true; probed[1] = true; probed[N - 1] = true
		}
#endif
	:: d_step { sweeping && FOR_ALL(HAS_ANSWERED) -> end_sweep() }
	:: atomic { !sweeping && ALL_IN -> break }
	od;
	atomic {
		assert(FOR_ALL(HAS_RETURNED));
		assert(cause != 0 || !any_failed && unmatched == 0 && FOR_ALL(IS_STUCK));
		verdict = (cause == 0 -> SUCCESS : cause)
	}
}
