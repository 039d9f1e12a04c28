/* The deadlock search. Each of N ranks gives and then waits, or waits and then
 * gives, or just returns. Giving completes every request that names the rank. A
 * wait is a collective, a receive, or all or any of a receive and a lent send. A
 * receive may be from any source. It ends when its own rank looks, while a send
 * ends when its peer acts. With three ranks, only rank 0 has wildcards and sends.
 * A report does not end the run here, so that a false one can be seen.
 *
 * Holds: a reported rank never goes on; every rank that never goes on is reported;
 * a frozen rank does not change what the search reads.
 *
 * A collective is a rendezvous or a started call, which differ only in what is counted.
 *
 * Leaves out: matching; the bell (park.pml); and how soon a report comes, since
 * every rank here sleeps or stops in the end.
 *
 * Ranks: 2 3
 * Faults: NO_SECOND_LOOK DOZING_IS_ASLEEP NO_GATE NO_THAW NO_STOP_MARK STOPPED_IS_FREE
 * Faults: NO_ARMING_AT_SLEEP NO_ARMING_AT_STOP NO_DISARMING DISARMS_LAST
 * Faults: NO_RENDEZVOUS_EDGE NO_ALL_EDGES NO_ANY_EDGES NO_SOURCE_EDGES ARRIVED_IS_ABSENT
 * Faults: AWAITS_FINISHED IGNORES_FINISHED ANY_IS_ALL ANY_SOURCE_IS_ALL
 *
 * Steps: deadlock.look=NO_SECOND_LOOK deadlock.thaw=NO_THAW
 * Steps: deadlock.stopped=STOPPED_IS_FREE
 * Steps: deadlock.rendezvous=NO_RENDEZVOUS_EDGE deadlock.any-of=ANY_IS_ALL deadlock.any=NO_ANY_EDGES
 *   deadlock.all=NO_ALL_EDGES
 * Steps: deadlock.absentees=NO_RENDEZVOUS_EDGE
 * Steps: deadlock.sources=NO_SOURCE_EDGES
 * Steps: deadlock.absent=ARRIVED_IS_ABSENT
 * Steps: deadlock.any-finished=IGNORES_FINISHED deadlock.finished=AWAITS_FINISHED
 * Steps: deadlock.sleeping=NO_ARMING_AT_SLEEP deadlock.gate=NO_GATE
 * Steps: deadlock.freeze=NO_GATE
 * Steps: deadlock.asleep=DOZING_IS_ASLEEP
 * Steps: deadlock.open-gate=NO_THAW
 * Steps: deadlock.stop=NO_STOP_MARK deadlock.suspect=NO_ARMING_AT_STOP
 * Steps: deadlock.disarm=NO_DISARMING
 * Steps: deadlock.arm=NO_ARMING_AT_SLEEP
 */
#define EVERYONE ((1 << N) - 1)
#define ME (1 << me)
#define HAS(set, rank) ((set) >> (rank) & 1)

mtype = { awake, dozing, asleep, rendezvous, all_of, any_of };
mtype state[N] = awake;

/* What each rank waits for. A peer is a set of ranks, which is empty for no request. */
mtype kind[N];
byte source[N], destination[N];
bool received[N];
#define SENT(rank) ((destination[rank] & ~given) == 0)

byte given, arrived, stopped, frozen, reported, ended; /* sets of ranks */
bool armed, timer;

inline suspect() { d_step { timer = timer || !armed; armed = true } }

inline wake(concerned) {
	d_step {
		for (i : 0 .. N - 1) { state[i] = (concerned -> awake : state[i]) }
		i = 0
	}
}

inline give() {
	given = given | ME;
	wake(HAS(source[i] | destination[i], me))
}

inline choose() {
	if
	:: kind[me] = rendezvous; arrived = arrived | ME
	:: me > 0 -> kind[me] = all_of; source[me] = 1 << (me + 1) % N
	:: me == 1 || N == 2 -> kind[me] = all_of; source[me] = 1 << (me + 2) % N
	:: me == 0 || N == 2 ->
		if :: source[me] = 1 << (me + 1) % N :: source[me] = EVERYONE fi;
		if
		:: kind[me] = all_of
		:: kind[me] = all_of; destination[me] = 1 << (me + 2) % N
		:: kind[me] = any_of; destination[me] = 1 << (me + 2) % N
		fi
	fi
}

inline wait() {
	atomic { choose(); wake(kind[me] == rendezvous && kind[i] == rendezvous) }
	do
	:: state[me] = dozing;
		atomic {
			received[me] = (source[me] & given) != 0;
			if
			:: kind[me] == rendezvous && arrived == EVERYONE -> break
			:: kind[me] == all_of && received[me] && SENT(me) -> break
			:: kind[me] == any_of && (received[me] || SENT(me)) -> break
			:: else
			fi
		}
		if
		:: d_step { state[me] == dozing -> state[me] = asleep }
#ifndef NO_ARMING_AT_SLEEP
			suspect();
#endif
#ifdef NO_GATE
end:			state[me] == awake
#else
end:			state[me] == awake && !HAS(frozen, me)
#endif
		:: else
		fi
	od;
	atomic {
		assert(!HAS(reported | frozen, me));
		state[me] = awake;
		kind[me] = 0;
		source[me] = 0;
		destination[me] = 0;
		received[me] = false
	}
}

active [N] proctype rank() {
	byte me = _pid, i;
	if
	:: if :: give() :: skip fi;
		wait();
		if :: !HAS(given, me) -> give() :: else fi
	:: skip
	fi;
	atomic {
		ended = ended | ME;
#ifndef NO_STOP_MARK
		stopped = stopped | ME
#endif
	}
#ifndef NO_ARMING_AT_STOP
	suspect()
#endif
}

#ifdef DOZING_IS_ASLEEP
#define SLEEPS(rank) (state[rank] != awake)
#else
#define SLEEPS(rank) (state[rank] == asleep)
#endif

/* judge sets can_go if sleeper i could go on, given that the ranks not in stuck can. */
inline judge() {
#if defined(NO_SOURCE_EDGES)
	can_receive = (source[i] & ~stuck) != 0 || source[i] == EVERYONE;
#elif defined(ANY_SOURCE_IS_ALL)
	can_receive = (source[i] & stuck) == 0;
#else
	can_receive = (source[i] & ~stuck) != 0;
#endif
	can_send = (destination[i] & stuck) == 0;
	if
	:: kind[i] == rendezvous ->
#if defined(NO_RENDEZVOUS_EDGE)
		can_go = true
#elif defined(ARRIVED_IS_ABSENT)
		can_go = stuck == 0
#else
		can_go = (stuck & ~arrived) == 0
#endif
	:: kind[i] == all_of ->
#if defined(NO_ALL_EDGES)
		can_go = true
#elif defined(AWAITS_FINISHED)
		can_go = can_receive && can_send
#else
		can_go = (received[i] || can_receive) && (SENT(i) || can_send)
#endif
	:: else ->
#if defined(NO_ANY_EDGES)
		can_go = true
#elif defined(ANY_IS_ALL)
		can_go = can_receive && can_send
#elif defined(IGNORES_FINISHED)
		can_go = !received[i] && can_receive || !SENT(i) && can_send
#else
		can_go = received[i] || SENT(i) || can_receive || can_send
#endif
	fi
}

inline solve() {
#ifdef STOPPED_IS_FREE
	stuck = 0;
#endif
	stuck = stuck | sleepers;
	for (pass : 1 .. N) {
		for (i : 0 .. N - 1) {
			judge();
			stuck = (HAS(sleepers, i) && can_go -> stuck & ~(1 << i) : stuck)
		}
	}
	reported = reported | stuck & sleepers
}

active proctype search() {
	byte i, pass, sleepers, stuck;
	bool can_receive, can_send, can_go;
end:	do
	:: d_step {
		timer -> timer = false;
#if !defined(NO_DISARMING) && !defined(DISARMS_LAST)
		armed = false
#endif
		}
		do
		:: d_step { i < N && HAS(stopped, i) -> stuck = stuck | 1 << i; i++ }
		:: d_step { i < N && !HAS(stopped, i) -> frozen = frozen | SLEEPS(i) << i; i++ }
		:: d_step { i == N -> i = 0; sleepers = frozen }; break
		od;
#ifndef NO_SECOND_LOOK
		do
		:: d_step { i < N -> sleepers = sleepers & ~((!SLEEPS(i)) << i); i++ }
		:: d_step { i == N -> i = 0 }; break
		od;
#endif
		skip; /* a break may not land on a d_step */
		d_step {
			solve();
#ifndef NO_THAW
			frozen = 0;
#endif
			i = 0; pass = 0; sleepers = 0; stuck = 0;
			can_receive = false; can_send = false; can_go = false
		}
#ifdef DISARMS_LAST
		armed = false
#endif
	od
}

active proctype verdict() {
	timeout;
	assert((ended | reported) == EVERYONE)
}
