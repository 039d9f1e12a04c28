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
 * Code: internal/team/rank.go Team.summon
 *   !r.door.attendance.CompareAndSwap(generation-1, generation)  => SUMMONS_BLINDLY
 *   r.door.attendance.Store(generation)  => NO_ATTENDANCE
 *   t.goroutines.Add(1)  => NO_COUNT
 *   go r.serve(generation)  => NO_NEW_GOROUTINE
 * Code: internal/team/rank.go Rank.serve
 *   defer r.team.goroutines.Add(-1)  => NO_UNCOUNT
 *   r.run(generation, 0) && r.linger(generation)
 * Code: internal/team/rank.go Rank.linger
 *   r.idle.SpinUntilStored(&r.door.attendance, generation+1)
 *   summoned := func() bool { return r.door.attendance.Load() != generation }
 *   r.idle.Linger(func() bool { return summoned() || r.team.dismissed.Load() })
 *   return summoned() || !r.door.attendance.CompareAndSwap(generation, absent)  => LEAVES_BLINDLY
 * Code: internal/team/rank.go Rank.run
 *   t.jobs.hand(r.ID, r.firstChild()+i)
 *   t.summon(child, generation)  => NO_SUMMONS
 *   r.goroutine.Set(goid.Current())
 *   t.jobs.play(r.ID)
 * Code: internal/team/rank.go Rank.stop
 *   r.goroutine.Set(0)
 *   !r.idle.SpinUntilStored(&child.door.joined, generation)
 *   r.idle.Until(func() bool { return child.door.joined.Load() == generation })  => NO_JOIN
 *   t.jobs.forget(r.ID)
 *   r.door.attendance.Store(absent)  => NO_ABSENCE
 *   r.door.joined.Store(generation)  => NO_JOINED
 *   t.ranks[(r.ID-1)/2].idle.Wake()  => NO_WAKE
 * Code: internal/team/team.go Team.isolate
 *   t.dismissed.Store(true)
 *   t.awaitGoroutines()  => NO_WAIT_AT_CLOSE
 *   t.dismissed.Store(false)
 * Code: internal/team/team.go Team.awaitGoroutines
 *   t.goroutines.Load() > 0  => NO_WAIT_AT_CLOSE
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
