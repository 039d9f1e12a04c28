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
 * Code: internal/wait/wait.go Waiter.Until
 *   !w.Linger(ready) && !w.nap(ready)
 *   w.state.Store(dozing)  => NO_DOZING
 *   w.poll(ready)  => NO_SECOND_LOOK
 *   w.state.Store(awake)  => NO_RISING
 *   w.state.CompareAndSwap(dozing, asleep)  => SLEEPS_BLINDLY
 *   w.sleep()  => NO_SLEEP
 * Code: internal/wait/wait.go Waiter.poll
 *   w.Host.Check()  => NO_CHECK
 * Code: internal/wait/policy.go Waiter.nap
 *   woken = w.state.Load() == awake
 *   w.state.Store(napping)  => NO_NAPPING
 *   w.poll(ready)  => NO_NAP_LOOK
 *   w.state.Store(awake)  => NO_NAP_RISING
 *   napWhile(&w.state, napping, longestNap)
 * Code: internal/wait/wait.go Waiter.sleep
 *   w.bellLock.Lock()
 *   w.Asleep()  => NO_LOOK_UNDER_LOCK
 *   w.bell.Wait()
 *   w.bellLock.Unlock()
 * Code: internal/mail/envelope.go Box.Close
 *   r.state.Set(delivered)
 *   wait.Fence()  => NO_FLUSH_FENCE
 *   b.Waiter.Wake()  => NO_FLUSH_WAKE
 * Code: internal/wait/wait.go Waiter.Wake
 *   !w.Awake()
 *   w.rouse()  => NO_ROUSE
 * Code: internal/wait/wait.go Waiter.Awake
 *   return w.state.Load() == awake
 * Code: internal/wait/wait.go Waiter.rouse
 *   w.state.Swap(awake)
 *   endNap(&w.state)  => NO_END_OF_NAP
 *   w.ring()  => NO_RING
 * Code: internal/wait/wait.go Waiter.ring
 *   w.bellLock.Lock()  => NO_RING_LOCK
 *   w.bellLock.Unlock()
 *   w.bell.Broadcast()  => NO_BROADCAST
 * Code: internal/wait/wait.go Waiter.Interrupt
 *   w.rouse()  => NO_INTERRUPT_ROUSE
 *   w.ring()  => NO_INTERRUPT_RING
 * Code: internal/meet/meet.go Member.Swap
 *   mine.Stamp.Set(m.stamp)
 *   wait.Fence()  => NO_SWAP_FENCE
 *   s.soleReader == nil || !s.soleReader.Awake()
 *   s.wakeReaders()  => NO_SWAP_WAKE
 * Code: internal/meet/word.go Member.TryWord
 *   mine.Stamp.Set(stamp)
 *   wait.Fence()  => NO_SWAP_FENCE
 *   s.soleReader == nil || !s.soleReader.Awake()
 *   s.wakeReaders()  => NO_SWAP_WAKE
 * Code: internal/meet/meet.go Step.wakeReaders
 *   reader.Wake()  => NO_SWAP_WAKE
 * Code: internal/mail/send.go Box.post
 *   mustAsk := l.publish(slot)
 *   b.owed = l  => NO_DEBT
 * Code: internal/mail/send.go Box.Flush
 *   l == nil
 *   wait.Fence()  => NO_FLUSH_FENCE
 *   l.alert()  => NO_FLUSH_WAKE
 * Code: internal/mail/word.go Port.SwapWord
 *   mustAsk := out.publish(slot)
 *   wait.Fence()  => NO_FLUSH_FENCE
 *   out.state.Load() != watched || !out.receiver.Waiter.Awake()
 *   out.alert()  => NO_FLUSH_WAKE
 * Code: internal/mail/send.go link.alert
 *   l.receiver.Waiter.Wake()  => NO_FLUSH_WAKE
 * Code: internal/mail/deliver.go Box.deliver
 *   m.close()  => NO_DONE
 *   sender.Wake()  => NO_DONE_WAKE
 *   m.offer(elem.RefOf(dst), *m.ref())  => NO_DONE
 *   sender.Wake()  => NO_DONE_WAKE
 * Code: internal/mail/loan.go Box.copyPiece
 *   r.loan.copied.Add(n) == r.end  => NO_DONE
 *   r.partner.Wake()  => NO_DONE_WAKE
 * Code: internal/team/fail.go Team.failLocked
 *   t.Signal.Raise()  => NO_RAISE
 *   c := t.runContext.Load()
 *   r.Waiter.Interrupt()  => NO_INTERRUPT
 * Code: internal/abort/abort.go Signal.Raise
 *   s.raised.Store(true)  => NO_RAISE
 * Code: internal/wait/flag_amd64.go Fence
 *   atomic.StoreUint32(&word, 0)  => NO_SWAP_FENCE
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
