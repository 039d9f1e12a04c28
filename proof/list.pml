/* A wait.List, as the phases of a blocking call use it. Two publishers share one
 * list, as they do on a board. The first ends two phases, and the second one. Each
 * of N - 1 sleepers waits until both have ended a phase, and then for the first's
 * second. A Flag is set by a plain store, as in park.pml.
 *
 * Holds: nobody sleeps for ever, or goes on too soon. So the other models may take
 * Join and WakeAll as one step each.
 *
 * Leaves out: naps and the bell (park.pml).
 *
 * Ranks: 2 3
 * Faults: NO_JOIN JOINS_AFTER_LOOK NO_ADD NO_MARK NO_ADD_LOCK NO_EMPTY NO_WAKE UNMARKS_UNLOCKED
 * Faults: NO_PROGRESS NO_FENCE NO_WAKE_ALL AWAITS_EQUAL
 *
 * Steps: list.add=NO_ADD
 * Steps: list.lock=NO_ADD_LOCK list.mark=NO_MARK
 * Steps: list.empty=NO_EMPTY
 * Steps: list.unlock=UNMARKS_UNLOCKED list.wake=NO_WAKE
 * Steps: list.progress=NO_PROGRESS list.fence=NO_FENCE list.wake-all=NO_WAKE_ALL
 * Steps: list.join=NO_JOIN list.look=AWAITS_EQUAL
 * Steps: started.word-stamp=NO_PROGRESS list.word-fence=NO_FENCE started.word-wake=NO_WAKE_ALL
 */
#define SLEEPERS (N - 1)

mtype = { awake, dozing, asleep };
mtype state[SLEEPERS] = awake;
bool listed[SLEEPERS], occupied, locked;
byte progress[2], stored[2]; /* as others see it, and as its owner does */

inline lock() { d_step { !locked -> locked = true } }

inline join() {
	if
#if !defined(NO_JOIN) && !defined(NO_ADD)
	:: state[_pid] != awake ->
#ifndef NO_ADD_LOCK
		lock();
#endif
		listed[_pid] = true;
#ifndef NO_MARK
		occupied = true;
#endif
#ifndef NO_ADD_LOCK
		locked = false
#endif
#endif
	:: else
	fi
}

#ifdef AWAITS_EQUAL
#define BEHIND (progress[peer] != phase)
#else
#define BEHIND (progress[peer] < phase)
#endif

inline await(peers) {
	peer = 0;
	state[_pid] = dozing;
	do
	:: peer == peers -> break
	:: else ->
#ifdef JOINS_AFTER_LOOK
		behind = BEHIND;
		join();
#else
		join();
		behind = BEHIND;
#endif
		if
		:: d_step { !behind -> assert(stored[peer] >= phase); peer++ }
		:: d_step { behind -> behind = false; state[_pid] = (state[_pid] == dozing -> asleep : awake) }
			d_step { state[_pid] == awake -> state[_pid] = dozing }
		fi
	od;
	state[_pid] = awake
}

active [SLEEPERS] proctype sleeper() {
	byte phase = 1, peer;
	bool behind;
	await(2);
	phase = 2;
	await(1)
}

inline wake_all() {
	if
#if !defined(NO_WAKE_ALL) && !defined(NO_EMPTY)
	:: occupied ->
		lock();
#ifndef NO_WAKE
		for (i : 0 .. SLEEPERS - 1) { state[i] = (listed[i] -> awake : state[i]) }
#endif
		atomic { for (i : 0 .. SLEEPERS - 1) { listed[i] = false }; i = 0 }
#ifdef UNMARKS_UNLOCKED
		locked = false;
		occupied = false
#else
		occupied = false;
		locked = false
#endif
#endif
	:: else
	fi
}

active [2] proctype publisher() {
	byte me = _pid - SLEEPERS, phase, i;
	for (phase : 1 .. 2 - me) {
#ifndef NO_PROGRESS
		stored[me] = phase;
#endif
#ifndef NO_FENCE
		progress[me] = stored[me];
#endif
		wake_all()
	}
}

active proctype memory() {
end:	do
	:: d_step { progress[0] != stored[0] -> progress[0] = stored[0] }
	:: d_step { progress[1] != stored[1] -> progress[1] = stored[1] }
	od
}
