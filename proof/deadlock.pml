/* The deadlock search, from ranks/deadlock.go. Each of N ranks runs one of a few
 * programs that publish a flag and wait for another rank's. With 2 or 3 ranks
 * that is any rank's, and with more it is the next one's. A report does not end
 * the run here, so that a false one can be seen.
 *
 * Holds: a reported rank never goes on; every rank that never goes on is reported.
 *
 * Ranks: 3 2 4 5
 * Faults: NO_SECOND_LOOK DOZING_IS_ASLEEP NO_ARMING_AT_STOP DISARMS_LAST
 */
mtype = { awake, dozing, asleep };
mtype state[N] = awake;
byte awaits[N];
bool flag[N], stopped[N], frozen[N], reported[N], armed;

inline publish() {
	flag[me] = true;
	d_step {
		for (i : 0 .. N - 1) { state[i] = (awaits[i] == me -> awake : state[i]) }
		i = 0
	}
}

inline wait() {
	do
	:: state[me] = dozing;
		if
		:: d_step { flag[awaits[me]] -> state[me] = awake }; break
		:: else
		fi;
		if
		:: d_step { state[me] == dozing -> state[me] = asleep };
			armed = true;
end:			state[me] == awake && !frozen[me]
		:: else
		fi
	od;
	assert(!reported[me])
}

proctype rank(byte me) {
	byte i;
	if
	:: wait(); publish()
	:: N < 5 || me == 0 -> publish(); wait()
	:: N < 5 || me == 0 /* it returns, and gives nothing */
	fi;
	stopped[me] = true;
#ifndef NO_ARMING_AT_STOP
	armed = true
#endif
}

#ifdef DOZING_IS_ASLEEP
#define SLEEPS(rank) (state[rank] != awake)
#else
#define SLEEPS(rank) (state[rank] == asleep)
#endif

proctype search() {
	byte i, j;
	bool still[N];
end:	do
	:: armed ->
#ifndef DISARMS_LAST
		armed = false;
#endif
		do
		:: d_step { i < N -> frozen[i] = SLEEPS(i); still[i] = frozen[i] || stopped[i]; i++ }
		:: d_step { i == N -> i = 0 }; break
		od;
#ifndef NO_SECOND_LOOK
		do
		:: d_step { i < N -> still[i] = still[i] && (!frozen[i] || SLEEPS(i)); i++ }
		:: d_step { i == N -> i = 0 }; break
		od;
#endif
		skip; /* a break may not land on a d_step */
		d_step {
			for (j : 1 .. N) {
				for (i : 0 .. N - 1) { still[i] = still[i] && (!frozen[i] || still[awaits[i]]) }
			}
			for (i : 0 .. N - 1) {
				reported[i] = reported[i] || still[i] && frozen[i];
				frozen[i] = false;
				still[i] = false
			}
			i = 0;
			j = 0
		}
#ifdef DISARMS_LAST
		armed = false
#endif
	od
}

init {
	byte i, peer;
	atomic {
		for (i : 0 .. N - 1) {
			if
			:: N <= 3 -> select(peer : 0 .. N - 1)
			:: else -> peer = (i + 1) % N
			fi;
			awaits[i] = peer;
			run rank(i)
		}
		peer = 0;
		run search()
	}
	timeout;
	for (i : 0 .. N - 1) { assert(stopped[i] || reported[i]) }
}
