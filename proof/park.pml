/* Sleeping and waking. Rank 0 waits for each other rank in turn, so a waker that
 * is late for one wait disturbs the next. Each of those publishes as a rendezvous,
 * a send or a receive does, or fails the run. A Flag is set by a plain store, as on
 * amd64: it sits in a buffer until a fence, or until it drains.
 *
 * Holds: the waiter never sleeps for ever, and never needs a nap's time limit to
 * notice something. It goes round again only if it was woken, and leaves awake.
 *
 * Leaves out: spinning, which is one look here; whom to wake (readers.pml and
 * list.pml); and the gate (deadlock.pml).
 *
 * Ranks: 2 3 4
 * Faults: NO_DOZING NO_SECOND_LOOK NO_RISING SLEEPS_BLINDLY NO_SLEEP NO_CHECK
 * Faults: NO_NAPPING NO_NAP_LOOK NO_NAP_RISING NO_END_OF_NAP
 * Faults: NO_LOOK_UNDER_LOCK NO_ROUSE NO_RING NO_RING_LOCK NO_BROADCAST
 * Faults: NO_SWAP_FENCE NO_SWAP_WAKE NO_DEBT NO_FLUSH_FENCE NO_FLUSH_WAKE NO_DONE NO_DONE_WAKE
 * Faults: NO_RAISE NO_INTERRUPT NO_INTERRUPT_ROUSE NO_INTERRUPT_RING
 *
 * Steps: park.doze=NO_DOZING park.look=NO_SECOND_LOOK park.rise=NO_RISING
 *   park.commit=SLEEPS_BLINDLY park.sleep=NO_SLEEP
 * Steps: park.check=NO_CHECK
 * Steps: park.nap=NO_NAPPING park.nap-look=NO_NAP_LOOK park.nap-rise=NO_NAP_RISING
 * Steps: park.locked-look=NO_LOOK_UNDER_LOCK
 * Steps: park.deliver park.deliver-fence=NO_FLUSH_FENCE park.deliver-wake=NO_FLUSH_WAKE
 * Steps: park.rouse=NO_ROUSE
 * Steps: park.end-nap=NO_END_OF_NAP park.ring=NO_RING
 * Steps: park.ring-lock=NO_RING_LOCK park.broadcast=NO_BROADCAST
 * Steps: park.interrupt-rouse=NO_INTERRUPT_ROUSE park.interrupt-ring=NO_INTERRUPT_RING
 * Steps: park.swap-fence=NO_SWAP_FENCE park.swap-wake=NO_SWAP_WAKE
 * Steps: park.word-fence=NO_SWAP_FENCE park.word-wake=NO_SWAP_WAKE
 * Steps: readers.wake=NO_SWAP_WAKE
 * Steps: link.publish park.owe=NO_DEBT
 * Steps: link.fence=NO_FLUSH_FENCE link.alert=NO_FLUSH_WAKE
 * Steps: link.word-publish link.word-fence=NO_FLUSH_FENCE link.word-alert=NO_FLUSH_WAKE
 * Steps: link.wake=NO_FLUSH_WAKE
 * Steps: loan.close=NO_DONE loan.close-wake=NO_DONE_WAKE loan.offer=NO_DONE
 *   loan.offer-wake=NO_DONE_WAKE
 * Steps: loan.count=NO_DONE loan.piece-wake=NO_DONE_WAKE
 * Steps: park.fail=NO_RAISE park.interrupt=NO_INTERRUPT
 * Steps: park.raise=NO_RAISE
 * Steps: park.fence=NO_SWAP_FENCE
 */
mtype = { awake, dozing, napping, asleep };
mtype state = awake;
bool flag[N], buffered[N], raised;
bool bell_lock, on_bell, in_kernel;

/* Only the assertions read these. */
bool disturbed; /* another has written the state since the waiter last tried to */
byte under_way; /* ranks that have begun to publish, and not yet finished waking */

inline lock() { d_step { !bell_lock -> bell_lock = true } }

/* A poll jumps to the label if the flag is set, and unwinds if the run has failed. */
#define POLL(label) if :: flag[peer] -> goto label :: else -> check() fi

inline check() {
	if
#ifndef NO_CHECK
	:: raised -> goto unwound
#endif
	:: else
	fi
}

inline nap() {
	do
	:: d_step {
		disturbed = false;
#ifndef NO_NAPPING
		state = napping
#endif
		}
#ifndef NO_NAP_LOOK
		POLL(found_napping);
#endif
		in_kernel = (state == napping);
		/* The nap may time out at any moment, but nothing may depend on that. */
		d_step { assert(!in_kernel || under_way > 0 || !flag[peer] && !raised); in_kernel = false }
		if
		:: d_step { state == awake -> assert(disturbed) }
		:: else -> break
		fi
	od
}

inline sleep() {
	lock();
	do
#ifdef NO_LOOK_UNDER_LOCK
	:: true ->
#else
	:: state != asleep -> break
	:: else ->
#endif
		on_bell = true; /* a Cond takes its ticket before it unlocks */
		bell_lock = false;
		!on_bell;
		lock();
#ifdef NO_LOOK_UNDER_LOCK
		break
#endif
	od;
	bell_lock = false
}

active proctype waiter() {
	byte peer = 1;
again:
	POLL(found);
	if
	:: nap()
	:: skip
	fi;
	atomic {
		disturbed = false;
#ifndef NO_DOZING
		state = dozing
#endif
	}
#ifndef NO_SECOND_LOOK
	POLL(found_dozing);
#endif
	if
#ifdef SLEEPS_BLINDLY
	:: state = asleep;
#else
	:: state != dozing
	:: d_step { state == dozing -> state = asleep }
#endif
#ifndef NO_SLEEP
		sleep()
#endif
	fi;
	assert(disturbed);
	goto again;
found_napping:
#ifndef NO_NAP_RISING
	state = awake;
#endif
	goto found;
found_dozing:
#ifndef NO_RISING
	state = awake;
#endif
	goto found;
found:
	assert(state == awake);
	peer++;
	if
	:: peer < N -> goto again
	:: else
	fi;
unwound:
}

inline ring() {
#ifndef NO_RING_LOCK
	!bell_lock; /* it locks, and at once unlocks */
#endif
#ifndef NO_BROADCAST
	on_bell = false;
#endif
	skip
}

inline rouse() {
	if
	:: d_step { state == napping -> state = awake; disturbed = true }
#ifndef NO_END_OF_NAP
		in_kernel = false
#endif
	:: d_step { state == asleep -> state = awake; disturbed = true }
#ifndef NO_RING
		ring()
#endif
	:: d_step { state == dozing || state == awake -> state = awake; disturbed = true }
	fi
}

inline wake() {
	if
	:: state == awake
	:: else ->
#ifndef NO_ROUSE
		rouse()
#endif
	fi
}

inline drain(rank) { d_step { flag[rank] = flag[rank] || buffered[rank]; buffered[rank] = false } }

inline swap() {
	buffered[_pid] = true;
#ifndef NO_SWAP_FENCE
	drain(_pid);
#endif
#ifndef NO_SWAP_WAKE
	wake()
#endif
}

inline post_and_flush() {
	buffered[_pid] = true;
#ifndef NO_DEBT
#ifndef NO_FLUSH_FENCE
	drain(_pid);
#endif
#ifndef NO_FLUSH_WAKE
	wake()
#endif
#endif
}

/* Closing a loan, offering it and counting its last piece are atomic writes. */
inline advance_loan() {
#ifndef NO_DONE
	flag[_pid] = true;
#endif
#ifndef NO_DONE_WAKE
	wake()
#endif
}

inline fail() {
#ifndef NO_RAISE
	raised = true;
#endif
#ifndef NO_INTERRUPT
#ifndef NO_INTERRUPT_ROUSE
	rouse();
#endif
#ifndef NO_INTERRUPT_RING
	ring()
#endif
#endif
}

active [N - 1] proctype publisher() {
	under_way++;
	if
	:: swap()
	:: post_and_flush()
	:: advance_loan()
	:: fail()
	/* A second goroutine wrongly waits on the same Waiter, and is then caught. */
	:: d_step { state == asleep -> state = awake; disturbed = true }
		fail()
	fi;
	under_way--
}

active proctype memory() {
end:	do
	:: atomic { buffered[1] -> drain(1) }
#if N > 2
	:: atomic { buffered[2] -> drain(2) }
#endif
#if N > 3
	:: atomic { buffered[3] -> drain(3) }
#endif
	od
}
