/* The drain on abort, from internal/abort. Each of N ranks works in all the
 * others' buffers, again and again, and any may fail at any point.
 *
 * Holds: nobody touches the buffers of a rank that has left; nobody waits for ever.
 *
 * Ranks: 3 2 4 5
 * Faults: NO_DRAIN LOOK_BEFORE_MARK STAYS_BUSY
 */
bool raised, drained, locked, busy[N];
byte left; /* how many have gone back to their users */

active [N] proctype rank() {
	byte other;
	do
	:: break /* it fails between calls */
	:: true ->
#ifdef LOOK_BEFORE_MARK
		if :: raised -> break :: else fi;
		busy[_pid] = true;
#else
		busy[_pid] = true;
		if :: raised -> break :: else fi;
#endif
		assert(left == 0); /* the touch */
		if
		:: break /* it fails in the middle */
		:: busy[_pid] = false
		fi
	od;
	raised = true;
#ifndef STAYS_BUSY
	busy[_pid] = false;
#endif
#ifndef NO_DRAIN
	atomic { !locked -> locked = true }
	for (other : 0 .. N - 1) { drained || !busy[other] }
	atomic { drained = true; locked = false; other = 0 }
#endif
	left++
}
