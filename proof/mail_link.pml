/* How a message comes to be seen. Rank 0 posts one receive at a time, which any
 * message matches. Then it waits, or goes away for good. Whenever it finds a link
 * empty it may leave it. Each other rank sends, and may then match for rank 0, as
 * the sender of a lent message does. A message is published by a plain store, as on
 * amd64: it sits in a buffer until a fence or an atomic write, or until it drains.
 *
 * Holds: a receiver that waits gets every message, and never sleeps for ever, though
 * a sender that matches does not wake it. One that goes away leaves no receive
 * posted beside a message that its sender has pressed. No link is listed twice.
 *
 * Leaves out: patterns and Take (mail.pml); copying (mail_loan.pml); the
 * bell (park.pml); the retries of the stack of announced links; the reuse of cells;
 * and turning a link to another receiver.
 *
 * Ranks: 2 3
 * Faults: NO_FENCE NO_ANNOUNCE ANNOUNCES_BLINDLY NO_WAKE NO_LAST_LOOK LEAVES_BLINDLY
 * Faults: NO_POSTED NO_RECEIVE_LOOK NO_PRESS IGNORES_ANNOUNCED NO_WAITING_LOOK
 * Faults: NO_PRESSED
 *
 * Steps: link.fence=NO_FENCE
 * Steps: link.word-publish link.word-fence=NO_FENCE
 * Steps: link.announce=NO_ANNOUNCE link.wake=NO_WAKE
 * Steps: link.watch=ANNOUNCES_BLINDLY
 * Steps: link.leaving link.last-look=NO_LAST_LOOK link.leave=LEAVES_BLINDLY
 * Steps: link.pressed=NO_PRESSED link.press=NO_PRESS
 * Steps: link.match=NO_PRESS
 * Steps: link.posted=NO_POSTED link.unpress link.look=NO_RECEIVE_LOOK
 * Steps: link.poll=NO_WAITING_LOOK
 * Steps: link.news=IGNORES_ANNOUNCED
 */
#define MESSAGES 3
#define SENDS(s) (N == 2 -> 3 : 3 - (s))
#define LAST (N - 1)
#define BIT(s) (1 << (s))

mtype = { unwatched, leaving, watched, awake, dozing, asleep };

/* These are by sender, and count messages. */
byte sent[N], visible[N], arrived[N];
byte hint[N];    /* arrived, when the receiver last looked */
byte pressed[N]; /* only an assertion reads this */
mtype state[N] = unwatched;

byte announced, watching; /* sets of senders */
bool locked, receiving, posted, delivered;
bool is_pressed; /* the box's flag */
byte shelved;
mtype waiter = awake;

inline lock() { d_step { !locked -> locked = true } }
inline unlock() { posted = receiving; locked = false }

inline match(s) {
	d_step {
		if
		:: receiving -> receiving = false; delivered = true
		:: else -> shelved++
		fi
	}
	arrived[s]++
}

inline announce() {
	d_step { visible[me] = sent[me]; was = state[me]; state[me] = watched }
	d_step {
#ifdef ANNOUNCES_BLINDLY
		was = unwatched;
#endif
		if
		:: was == unwatched ->
			assert(!((announced | watching) & BIT(me)));
			announced = announced | BIT(me)
		:: else
		fi;
		was = 0
	}
}

inline press() {
#ifndef NO_PRESSED
	is_pressed = true;
#endif
	if
#ifndef NO_PRESS
	:: posted ->
		lock();
		if
		:: receiving && sent[me] > arrived[me] -> match(me)
		:: else
		fi;
		unlock()
#endif
	:: else
	fi
}

proctype sender(byte me) {
	mtype was;
	do
	:: d_step { sent[me] < SENDS(me) -> sent[me]++ }
#ifndef NO_FENCE
		visible[me] = sent[me];
#endif
		if
#ifndef NO_ANNOUNCE
		:: state[me] != watched -> announce()
#endif
		:: else
		fi;
#ifndef NO_WAKE
		if
		:: waiter != awake -> waiter = awake
		:: else
		fi;
#endif
		if
		:: pressed[me] = sent[me]; press()
		:: skip
		fi
	:: sent[me] == SENDS(me) -> break
	od
}

inline leave(s) {
	state[s] = leaving;
	if
#ifndef NO_LAST_LOOK
	:: visible[s] > arrived[s] -> match(s); unseen = unseen | BIT(s) /* when its turn comes again */
#endif
	:: else ->
		d_step {
#ifdef LEAVES_BLINDLY
			state[s] = leaving;
#endif
			if
			:: state[s] == leaving -> state[s] = unwatched; watching = watching & ~BIT(s)
			:: else -> unseen = unseen | BIT(s)
			fi
		}
	fi
}

inline visit(s) {
	if
	:: visible[s] > arrived[s] -> match(s); unseen = unseen | BIT(s)
	:: else -> if :: leave(s) :: skip fi
	fi;
	hint[s] = arrived[s]
}

inline take_hint(s) { hint[s] = (announced & BIT(s) -> arrived[s] : hint[s]) }

inline collect(all) {
	d_step { take_hint(1); take_hint(LAST); watching = watching | announced; announced = 0; unseen = watching }
	do
	:: d_step { (all || receiving) && unseen & BIT(1) -> unseen = unseen & ~BIT(1) } visit(1)
#if N > 2
	:: d_step { (all || receiving) && unseen & BIT(2) -> unseen = unseen & ~BIT(2) } visit(2)
#endif
	:: atomic { !(all || receiving) || !unseen -> unseen = 0; break }
	od
}

#define NEWS(s) (watching & BIT(s) && visible[s] > hint[s])

inline progress() {
	if
#ifndef NO_WAITING_LOOK
	:: posted ->
		if
#ifndef IGNORES_ANNOUNCED
		:: announced
#endif
		:: else ->
			if
			:: NEWS(1)
			:: else -> if :: NEWS(LAST) :: else -> goto looked fi
			fi
		fi;
		lock();
		collect(false);
		unlock()
#endif
	:: else
	fi
}

proctype receiver() {
	byte received, unseen;
post:
	atomic { !locked -> locked = true; receiving = !shelved; delivered = shelved > 0; shelved = shelved - delivered }
#ifndef NO_POSTED
	posted = receiving;
#endif
	if
#ifndef NO_RECEIVE_LOOK
	:: receiving && is_pressed -> is_pressed = false; collect(true)
#endif
	:: else
	fi;
	unlock();
	if
	:: goto gone
	:: skip
	fi;
doze:
	waiter = dozing;
	progress();
looked:
	if
	:: atomic { delivered -> waiter = awake; received++; if :: received < MESSAGES -> goto post :: else fi }
	:: else ->
		waiter = (waiter == dozing -> asleep : waiter);
		waiter == awake;
		goto doze
	fi;
gone:
}

#define STRANDED(s) (receiving && pressed[s] > arrived[s])

init {
	atomic {
		run receiver();
		run sender(1);
#if N > 2
		run sender(2)
#endif
	}
	do
	:: d_step { visible[1] < sent[1] -> visible[1]++ }
#if N > 2
	:: d_step { visible[2] < sent[2] -> visible[2]++ }
#endif
	:: _nr_pr == 1 -> break
	od;
	assert(!STRANDED(1) && !STRANDED(LAST))
}
