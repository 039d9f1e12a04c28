/* Sleeping and waking, from internal/wait. Each of N ranks sets its flag, wakes
 * the next rank and waits for the one before, twice (once for N = 5). The flag is a
 * plain store, as on amd64: it sits in a buffer until a fence, or until it drains.
 *
 * Holds: nobody sleeps for ever, and no bell is rung twice.
 *
 * Ranks: 3 2 4 5
 * Faults: NO_FENCE NO_SECOND_LOOK
 */
#define ROUNDS (N < 5 -> 2 : 1)
#define NEXT ((_pid + 1) % N)
#define READY (flag[(_pid + N - 1) % N] >= round)

mtype = { awake, dozing, asleep };
mtype state[N] = awake;
byte flag[N], buffered[N];
bool bell[N];

active [N] proctype rank() {
	byte round;
	for (round : 1 .. ROUNDS) {
		buffered[_pid] = round;
#ifndef NO_FENCE
		flag[_pid] = buffered[_pid];
#endif
		if
		:: state[NEXT] != awake ->
			bool was_asleep;
			d_step { was_asleep = (state[NEXT] == asleep); state[NEXT] = awake }
			d_step { assert(!was_asleep || !bell[NEXT]); bell[NEXT] = bell[NEXT] || was_asleep; was_asleep = false }
		:: else
		fi;
		do
		:: READY -> break
		:: else ->
			d_step { flag[_pid] = buffered[_pid]; state[_pid] = dozing } /* an atomic store drains the buffer */
#ifndef NO_SECOND_LOOK
			if
			:: READY -> state[_pid] = awake; break
			:: else
			fi;
#endif
			if
			:: atomic { state[_pid] == dozing -> state[_pid] = asleep };
				atomic { bell[_pid] -> bell[_pid] = false }
			:: state[_pid] != dozing
			fi
		od
	}
}

active proctype memory() {
end:	do
	:: d_step { flag[0] != buffered[0] -> flag[0] = buffered[0] }
	:: d_step { flag[1] != buffered[1] -> flag[1] = buffered[1] }
#if N > 2
	:: d_step { flag[2] != buffered[2] -> flag[2] = buffered[2] }
#endif
#if N > 3
	:: d_step { flag[3] != buffered[3] -> flag[3] = buffered[3] }
#endif
#if N > 4
	:: d_step { flag[4] != buffered[4] -> flag[4] = buffered[4] }
#endif
	od
}
