/* The goroutines of a team. A run is summoned down a binary tree of N ranks and
 * joined up it. Afterwards each goroutine may end, or linger and give up at any
 * moment. Three runs (two with more than two ranks) are followed by Close.
 *
 * Holds: each rank plays each run once, and Run returns only when all have. A rank
 * never has two goroutines at work. Close returns, and leaves no goroutine.
 *
 * Leaves out: the steps of falling asleep (park.pml); the search (deadlock.pml);
 * and dismissal, which only shortens a linger that ends in any case.
 *
 * Ranks: 2 3 4
 * Faults: NO_SUMMONS SUMMONS_BLINDLY NO_NEW_GOROUTINE NO_ATTENDANCE LEAVES_BLINDLY NO_ABSENCE ABSENT_LATE
 * Faults: NO_JOIN NO_JOINED NO_WAKE NO_COUNT NO_UNCOUNT NO_WAIT_AT_CLOSE
 *
 * Steps: linger.call=SUMMONS_BLINDLY linger.attend=NO_ATTENDANCE linger.count=NO_COUNT
 *   linger.spawn=NO_NEW_GOROUTINE
 * Steps: linger.uncount=NO_UNCOUNT
 * Steps: linger.leave=LEAVES_BLINDLY
 * Steps: linger.summon=NO_SUMMONS
 * Steps: linger.join=NO_JOIN linger.absent=NO_ABSENCE linger.joined=NO_JOINED linger.wake=NO_WAKE
 * Steps: linger.close=NO_WAIT_AT_CLOSE
 * Steps: linger.await=NO_WAIT_AT_CLOSE
 */
#if N == 2
#define RUNS 3
#else
#define RUNS 2
#endif
#define LAST_CHILD (2 * me + 2 < N -> 2 * me + 2 : N - 1)

#define ABSENT 255
byte attendance[N] = ABSENT;
byte generation, joined[N], goroutines;
bool asleep[N];
bool started[RUNS * N]; /* by the run that starts the goroutine, and its rank */

/* Only the assertions read these. */
byte played[N], alive;
bool at_work[N];

inline summon() {
	if
#ifdef SUMMONS_BLINDLY
	:: attendance[child] == generation - 1 -> attendance[child] = generation
#else
	:: d_step { attendance[child] == generation - 1 -> attendance[child] = generation }
#endif
	:: else ->
#ifndef NO_ATTENDANCE
		attendance[child] = generation;
#endif
#ifndef NO_COUNT
		goroutines++;
#endif
#ifndef NO_NEW_GOROUTINE
		atomic { alive++; started[(generation - 1) * (N - 1) + child - 1] = true }
#endif
	fi
}

inline play_and_join() {
	atomic { assert(!at_work[me]); at_work[me] = true }
#ifndef NO_SUMMONS
	for (child : 2 * me + 1 .. LAST_CHILD) { summon() }
#endif
	atomic { played[me]++; assert(played[me] == generation) }
#ifndef NO_JOIN
	for (child : 2 * me + 1 .. LAST_CHILD) {
		do
		:: atomic { !asleep[me] && joined[child] == generation -> break }
		:: d_step { !asleep[me] && joined[child] != generation -> asleep[me] = true }
		od
	}
#endif
	child = 0
}

active [RUNS * (N - 1)] proctype serve() {
	byte me = _pid % (N - 1) + 1, child, last;
	bool lingers;
end:	started[_pid];
	do
	:: play_and_join();
		if
		:: atomic {
			lingers = false; /* after a Goexit, or in a team that does not fit */
#if !defined(NO_ABSENCE) && !defined(ABSENT_LATE)
			attendance[me] = ABSENT
#endif
			}
		:: lingers = true
		fi;
		atomic {
			last = generation;
			at_work[me] = lingers; /* a linger uses the rank's idle Waiter */
#ifndef NO_JOINED
			joined[me] = generation
#endif
		}
#ifdef ABSENT_LATE
		attendance[me] = (lingers -> attendance[me] : ABSENT);
#endif
#ifndef NO_WAKE
		asleep[(me - 1) / 2] = false;
#endif
		if
		:: !lingers -> break
#ifdef LEAVES_BLINDLY
		:: lingers && attendance[me] == last -> atomic { attendance[me] = ABSENT; at_work[me] = false }
#else
		:: d_step { lingers && attendance[me] == last -> attendance[me] = ABSENT; at_work[me] = false }
#endif
			break
		:: d_step { lingers && attendance[me] != last -> at_work[me] = false }
		fi
	od;
	atomic {
		alive--;
		lingers = false;
		last = 0;
#ifndef NO_UNCOUNT
		goroutines--;
#endif
		started[_pid] = false;
		goto end
	}
}

init {
	byte me, child;
	do
	:: generation < RUNS ->
		generation++;
		play_and_join();
		atomic {
			for (child : 0 .. N - 1) { assert(played[child] == generation) }
			at_work[0] = false
		}
	:: else -> break
	od;
#ifndef NO_WAIT_AT_CLOSE
	goroutines == 0;
#endif
	assert(alive == 0)
}
