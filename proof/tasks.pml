/* The tasks of a lent call that all N ranks have started, on notices that an earlier
 * call has used. There are two phases. A rank's second needs the next rank's first,
 * and its buffers are its own once all have done both. A rank attends to the call as
 * Wait does, waits without attending as WaitAny does, polls once as Done does, or
 * does nothing. Of three ranks, the last does nothing, and the second does not poll.
 *
 * Holds: each task is done once, after those that it needs. Whoever finishes finds
 * them all done. Every wait ends, even if no other rank does anything.
 *
 * Leaves out: the guard (drain.pml), and the steps of a List (list.pml).
 *
 * Ranks: 2 3
 * Faults: STALE_TASKS STALE_ATTENDED POLL_ATTENDS NO_HELP NO_JOIN IGNORES_CLAIM NO_NEEDS
 * Faults: CLAIMS_BLINDLY NO_COUNT NO_WAKE NO_LAST_NEEDS
 *
 * Steps: tasks.reset=STALE_TASKS tasks.unattended=STALE_ATTENDED
 * Steps: tasks.replay-finish=NO_LAST_NEEDS
 * Steps: tasks.attend=POLL_ATTENDS
 * Steps: tasks.finish=NO_LAST_NEEDS
 * Steps: tasks.join=NO_JOIN tasks.look=IGNORES_CLAIM,NO_NEEDS tasks.claim=CLAIMS_BLINDLY
 *   tasks.count=NO_COUNT tasks.wake=NO_WAKE
 */
#define ME (1 << me)
#define NEXT(rank) (((rank) + 1) % N)

#ifdef STALE_TASKS
byte tasks[N] = 4;
#else
byte tasks[N];
#endif
#ifdef STALE_ATTENDED
bool attended[N] = true;
#else
bool attended[N];
#endif
byte watchers[N], woken; /* sets of ranks */
byte done[N]; /* phases; only the assertions read this */

#ifdef NO_HELP
#define LEFT_TO(rank) ((rank) != me)
#else
#define LEFT_TO(rank) ((rank) != me && attended[rank])
#endif
#ifdef IGNORES_CLAIM
#define CLAIMED(seen) false
#else
#define CLAIMED(seen) ((seen) % 2 == 1)
#endif

inline look(rank, seen) {
#ifndef NO_JOIN
	watchers[rank] = watchers[rank] | (sleeps -> ME : 0);
#endif
	seen = tasks[rank]
}

inline claim(rank, seen) {
	if
#ifdef CLAIMS_BLINDLY
	:: tasks[rank] = seen + 1;
#else
	:: d_step { tasks[rank] != seen -> seen = 0 }
	:: d_step { tasks[rank] == seen -> tasks[rank] = seen + 1 }
#endif
		d_step { assert(done[rank] == seen / 2 && done[NEXT(rank)] >= seen / 2); done[rank]++ }
		d_step {
#ifndef NO_COUNT
			tasks[rank] = seen + 2;
#endif
			seen = 0
		}
#ifndef NO_WAKE
		d_step { woken = woken | watchers[rank]; watchers[rank] = 0 }
#endif
	fi
}

/* Promela has no recursion, so there is a reach for each depth. Each sets reached. */
inline reach_first(rank) {
	do
	:: look(rank, inner);
		if
		:: atomic { inner >= 2 -> reached = true; inner = 0; break }
		:: atomic { inner < 2 && (CLAIMED(inner) || LEFT_TO(rank)) -> reached = false; inner = 0; break }
		:: inner < 2 && !CLAIMED(inner) && !LEFT_TO(rank) -> claim(rank, inner)
		fi
	od
}

inline reach_both(rank) {
	do
	:: look(rank, outer);
		if
		:: atomic { outer >= 4 -> reached = true; outer = 0; break }
		:: atomic { outer < 4 && (CLAIMED(outer) || LEFT_TO(rank)) -> reached = false; outer = 0; break }
		:: atomic { outer < 4 && !CLAIMED(outer) && !LEFT_TO(rank) -> reached = true }
			if
#ifndef NO_NEEDS
			:: outer >= 2 -> reach_first(NEXT(rank))
#endif
			:: else
			fi;
			if
			:: atomic { !reached -> outer = 0; break }
			:: reached -> claim(rank, outer)
			fi
		fi
	od
}

active [N] proctype rank() {
	byte me = _pid, peer, inner, outer;
	bool sleeps, reached, met;
	atomic {
		if
		:: me < 2 -> sleeps = true; attended[me] = true
		:: me < 2 -> sleeps = true
		:: me == 0 || N == 2 ->
#ifdef POLL_ATTENDS
			attended[me] = true
#else
			skip
#endif
		:: goto left
		fi
	}
again:
	atomic { woken = woken & ~ME; met = true; peer = me }
	do
	:: reach_both(peer);
		atomic {
			met = met && reached;
			peer = NEXT(peer);
			if
#ifdef NO_LAST_NEEDS
			:: true -> break
#endif
			:: peer == me || peer == NEXT(me) && !reached -> break
			:: else
			fi
		}
	od;
	if
	:: d_step { met -> for (peer : 0 .. N - 1) { assert(done[peer] == 2) }; peer = 0 }
	:: !met && sleeps -> woken & ME; goto again
	:: !met && !sleeps
	fi;
left:
}
