/* The board of started calls, on one level. Each of N ranks starts some calls, and
 * between starts may poll or wait for its oldest. Once it has started them all it
 * may do nothing more. A ring begins with one notice here, so that it is both reused
 * and doubled. A reader loads a peer's ring and then looks in it, by which time the
 * ring may have been replaced. The fast path looks in the one that it last
 * loaded, and leaves the call to the general way if the stamp is not there.
 *
 * Holds: whoever finishes a call reads that call's data in every rank's notice, so
 * none is reused too soon or lost in growth. Every wait ends, with no more from the
 * others than their starts. A call's stamp in any earlier ring is on its true notice.
 *
 * Leaves out: climbing, store buffers and fences (climb.pml); the tasks of a lent
 * call (tasks.pml); and the steps of a List (list.pml).
 *
 * Ranks: 2 3
 * Faults: NO_GROWTH NO_COPY NO_NEW_RING NO_STAMP STAMP_FIRST ANY_STAMP NO_BACKLOG REUSES_ITS_OWN
 * Faults: NO_JOIN NO_WAKE
 *
 * Steps: started.full=NO_GROWTH
 * Steps: started.grow=NO_GROWTH
 * Steps: started.copy=NO_COPY started.new-ring=NO_NEW_RING
 * Steps: started.match=ANY_STAMP
 * Steps: started.word-grow=NO_GROWTH started.word-stamp=NO_STAMP started.word-wake=NO_WAKE
 * Steps: started.restart-grow=NO_GROWTH started.restart=NO_STAMP
 * Steps: started.stamp=NO_STAMP
 * Steps: started.publish=NO_STAMP started.wake=NO_WAKE
 * Steps: started.join=NO_JOIN started.backlog=NO_BACKLOG
 * Steps: started.pair-match=ANY_STAMP started.pair-backlog=NO_BACKLOG
 * Steps: started.group-match=ANY_STAMP started.group-backlog=NO_BACKLOG
 * Steps: started.reuse=REUSES_ITS_OWN
 */
#define CALLS (N == 2 -> 4 : 2)
#define MAX(a, b) ((a) > (b) -> (a) : (b))
#define ME (1 << me)

/* A rank's rings differ in length, which names them. Each place holds an index of notices. */
byte places[N * 8], published[N];
#define PLACE(rank, ring, number) places[(rank) * 8 + (ring) + (number) % (ring)]
#define NOTICE(rank, ring, number) notices[(rank) * 4 + PLACE(rank, ring, number)]

typedef Notice { byte stamp, pending, data }; /* a stamp and the data are a call's number from 1 */
Notice notices[N * 4];
byte sleepers; /* a set of ranks */

inline grow() {
	d_step {
		old = length;
		length = MAX(1, 2 * old);
		for (i : 0 .. length - 1) {
			if
#ifndef NO_COPY
			:: i < old -> PLACE(me, length, reusable + i) = PLACE(me, old, reusable + i)
#endif
			:: else -> PLACE(me, length, reusable + i) = (i < old -> length - 1 : i)
			fi
		}
		i = 0;
		old = 0
	}
#ifndef NO_NEW_RING
	published[me] = length
#endif
}

inline set_stamp() {
#ifndef NO_STAMP
	d_step { NOTICE(me, length, started).stamp = started + 1; NOTICE(me, length, started).pending = started - finished }
#endif
	skip
}

inline start() {
	if
#ifdef NO_GROWTH
	:: length == 0 -> grow()
#else
	:: started - reusable == length -> grow()
#endif
	:: else
	fi;
#ifdef STAMP_FIRST
	set_stamp();
	NOTICE(me, length, started).data = started + 1;
#else
	NOTICE(me, length, started).data = started + 1;
	set_stamp();
#endif
	d_step {
		started++;
#ifndef NO_WAKE
		sleepers = 0
#endif
	}
}

#ifdef ANY_STAMP
#define ARRIVED (ring > 0 && NOTICE(seen, ring, finished).stamp > 0)
#else
#define ARRIVED (ring > 0 && NOTICE(seen, ring, finished).stamp == finished + 1)
#endif

/* Which ring the fast path has loaded does not matter, since this tries them all. */
inline look_in_earlier_rings() {
	ring = published[seen] / 2;
	do
	:: ring > 0 ->
		assert(!ARRIVED || PLACE(seen, ring, finished) == PLACE(seen, published[seen], finished));
		ring = ring / 2
	:: else -> break
	od
}

inline advance() {
	do
	:: seen < N ->
#ifndef NO_JOIN
		sleepers = sleepers | ME;
#endif
		d_step { look_in_earlier_rings(); ring = published[seen] }
		if
		:: d_step {
			ARRIVED ->
#ifndef NO_BACKLOG
			backlog = MAX(backlog, NOTICE(seen, ring, finished).pending);
#endif
			ring = 0;
			seen++
			}
		:: atomic { !ARRIVED -> ring = 0; break } /* it only polls */
		:: d_step { !ARRIVED -> ring = 0 }
#ifdef NO_JOIN
			sleepers = sleepers | ME;
#endif
			!(sleepers & ME)
		fi
	:: atomic {
		seen == N ->
		for (i : 0 .. N - 1) { assert(NOTICE(i, published[i], finished).data == finished + 1) }
#ifdef REUSES_ITS_OWN
		reusable = finished + 1;
#else
		reusable = MAX(reusable, finished - backlog);
#endif
		finished++;
		i = 0;
		seen = 0;
		backlog = 0;
		break
		}
	od
}

active [N] proctype rank() {
	byte me = _pid, started, finished, reusable, length, old, ring, seen, backlog, i;
	do
	:: started < CALLS -> start()
	:: finished < started -> advance()
	:: started == CALLS -> break
	od
}
