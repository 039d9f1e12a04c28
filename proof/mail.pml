/* Matching. Three messages go to rank 0: all from rank 1, or two from rank 1 and one
 * from rank 2. A sender may match for rank 0 after each. Rank 0 starts three
 * receives. A pattern is the set of the messages that it matches, which covers tags
 * and wildcards. A receive that names its source may first try Take. After each,
 * rank 0 may look at its links, as a wait does, or cancel the receive. In the end it
 * goes away for good, with whatever is still posted.
 *
 * Holds: MPI's order. A message goes to the first pending receive that matches it,
 * and overtakes none from its sender that this receive matches. No message and no
 * receive is used twice, though Take has no lock. A cancelled receive is never
 * written, and no message that had been sent was due to it. In the end no posted
 * receive matches a message that was sent before rank 0 looked at its links, if that was its
 * last step, or that its sender has pressed.
 *
 * Leaves out: announcing, the store buffer and sleeping (mail_link.pml); copying
 * (mail_loan.pml); the indexes of long queues; the order of two senders on the
 * shelf, which is any here; Probe; and misfits.
 *
 * Ranks: 2 3
 * Faults: TAKES_PAST_POSTED TAKES_PAST_SHELF NO_TAKE_PASS POSTED_FALLS_EARLY NO_SHELF_LOOK
 * Faults: NO_RECEIVE_LOCK NO_SENDER_LOCK MATCHES_FOR_NOBODY NO_PASS
 * Faults: NO_CANCEL_LOCK NO_CANCEL_LOOK CANCELS_BLINDLY
 *
 * Steps: mail.take=NO_TAKE_PASS
 * Steps: mail.word-take=NO_TAKE_PASS
 * Steps: mail.clear=TAKES_PAST_POSTED
 * Steps: mail.receive-lock=NO_RECEIVE_LOCK mail.shelf=NO_SHELF_LOOK
 * Steps: mail.admit-lock=NO_SENDER_LOCK
 * Steps: mail.pass=NO_PASS
 * Steps: mail.cancel-lock=NO_CANCEL_LOCK mail.cancel-look=NO_CANCEL_LOOK
 *   mail.cancel=CANCELS_BLINDLY
 * Steps: mail.sender-lock=NO_SENDER_LOCK mail.sender-match=MATCHES_FOR_NOBODY
 */
#define RECEIVES 3
#define NONE RECEIVES
#define LAST (N - 1)
#define BIT(i) (1 << (i))
#define FIRST(set) ((set) & -(set))

/* A message is a bit, and a sender's are in order. */
#define FROM(s) (N == 2 -> 7 : ((s) == 1 -> 3 : 4))
#define HEAD(s) FIRST(on_links & FROM(s))
byte on_links, shelf;

/* A receive is a number. Its pattern is forgotten once it is over. */
byte pattern[RECEIVES];
byte queue; /* the set of those that are posted */
#define WANTS(r, m) (queue & BIT(r) && pattern[r] & (m))
#define FIRST_FOR(m) (WANTS(0, m) -> 0 : (WANTS(1, m) -> 1 : (WANTS(2, m) -> 2 : NONE)))

bool locked, posted, pressed;

/* Only the assertions read these. */
byte in_flight; /* sent, and not delivered */
byte awaited;   /* those that their senders have pressed */
byte due;       /* those that must not be left beside a receive that matches */

inline lock() { d_step { !locked -> locked = true } }

inline unlock() {
	posted = (queue != 0);
	locked = false
}

inline deliver(s, m, r) {
	assert(in_flight & m && pattern[r] & m);
	assert(!(in_flight & FROM(s) & (m - 1) & pattern[r]));
	assert(r < 1 || !(pattern[0] & m));
	assert(r < 2 || !(pattern[1] & m));
	in_flight = in_flight & ~m;
	due = due & ~m;
	awaited = awaited & ~m;
	pattern[r] = 0
}

inline press() {
	pressed = true;
	awaited = awaited | in_flight & FROM(me);
	due = due | awaited
}

inline pass(s) { on_links = on_links & ~HEAD(s) }

inline match_head(s) {
	d_step {
		message = HEAD(s);
		taker = FIRST_FOR(message);
		queue = queue & ~BIT(taker);
#ifdef POSTED_FALLS_EARLY
		posted = (queue != 0)
#endif
	}
	d_step {
		if
		:: taker == NONE -> assert(in_flight & ~shelf & message); shelf = shelf | message
		:: else -> deliver(s, message, taker)
		fi;
		message = 0;
		taker = 0
	}
#ifndef NO_PASS
	d_step { pass(s) }
#endif
}

inline collect(all) {
	unseen = BIT(1) | BIT(LAST);
	do
	:: (all || queue) && unseen & BIT(1) && HEAD(1) -> match_head(1)
	:: d_step { (all || queue) && unseen & BIT(1) && !HEAD(1) -> unseen = unseen & ~BIT(1) }
#if N > 2
	:: (all || queue) && unseen & BIT(2) && HEAD(2) -> match_head(2)
	:: d_step { (all || queue) && unseen & BIT(2) && !HEAD(2) -> unseen = unseen & ~BIT(2) }
#endif
	:: atomic { !(all || queue) || !unseen -> unseen = 0; break }
	od
}

proctype sender(byte me) {
	byte unsent = FROM(me), message, taker;
	do
	:: d_step {
		unsent ->
		on_links = on_links | FIRST(unsent);
		in_flight = in_flight | FIRST(unsent);
		unsent = unsent & ~FIRST(unsent)
		}
		if
		:: skip
		:: d_step { !posted -> press() }
		:: d_step { posted -> press() }
#ifndef NO_SENDER_LOCK
			lock();
#endif
			do
#ifdef MATCHES_FOR_NOBODY
			:: HEAD(me) -> match_head(me)
#else
			:: queue && HEAD(me) -> match_head(me)
#endif
			:: else -> break
			od;
#ifndef NO_SENDER_LOCK
			unlock()
#else
			posted = (queue != 0)
#endif
		fi
	:: !unsent -> break
	od
}

/* take goes on to the label taken, if it succeeds. */
inline take(s) {
#ifndef TAKES_PAST_POSTED
	if :: posted -> goto post :: else fi;
#endif
#ifndef TAKES_PAST_SHELF
	if :: shelf & FROM(s) -> goto post :: else fi;
#endif
	atomic { if :: HEAD(s) & pattern[r] -> message = HEAD(s) :: else -> goto post fi }
	d_step { deliver(s, message, r); message = 0 }
#ifndef NO_TAKE_PASS
	d_step { pass(s) }
#endif
	goto taken
}

inline unshelve(s) {
	message = FIRST(shelf & pattern[r] & FROM(s));
	shelf = shelf & ~message;
	deliver(s, message, r);
	message = 0
}

inline receive() {
#ifndef NO_RECEIVE_LOCK
	lock();
#endif
	if
#ifndef NO_SHELF_LOOK
	:: d_step { shelf & pattern[r] & FROM(1) -> unshelve(1) }
	:: d_step { shelf & pattern[r] & FROM(LAST) -> unshelve(LAST) }
	:: !(shelf & pattern[r]) ->
#else
	:: true ->
#endif
		queue = queue | BIT(r);
		d_step { posted = true; due = awaited }
		if
		:: pressed -> d_step { pressed = false; due = in_flight }; collect(true)
		:: else
		fi
	fi;
#ifndef NO_RECEIVE_LOCK
	unlock()
#else
	posted = (queue != 0)
#endif
}

inline cancel() {
#ifndef NO_CANCEL_LOCK
	lock();
#endif
	d_step { due = in_flight; earlier = in_flight }
#ifndef NO_CANCEL_LOOK
	collect(false);
#endif
	if
#ifndef CANCELS_BLINDLY
	:: !(queue & BIT(r)) -> earlier = 0
#endif
	:: else ->
		d_step {
			assert(pattern[r] && !(pattern[r] & earlier & in_flight));
			queue = queue & ~BIT(r);
			pattern[r] = 0;
			earlier = 0
		}
	fi;
#ifndef NO_CANCEL_LOCK
	unlock()
#else
	posted = (queue != 0)
#endif
}

proctype receiver() {
	byte r, unseen, message, taker;
	byte earlier; /* the messages that were in flight when a Cancel began */
start:
	if
	:: pattern[r] = 1
	:: pattern[r] = 2
	:: pattern[r] = 3
	:: pattern[r] = 4
	:: pattern[r] = 6
	:: pattern[r] = 7
	fi;
	if
	:: !(pattern[r] & ~FROM(1)) -> take(1)
#if N > 2
	:: !(pattern[r] & ~FROM(2)) -> take(2)
#endif
	:: skip
	fi;
post:
	receive();
	if
	:: skip
	:: posted -> lock(); due = in_flight; collect(false); unlock()
	:: pattern[r] -> cancel()
	fi;
taken:
	atomic { r++; if :: r < RECEIVES -> goto start :: else fi }
}

init {
	atomic {
		run receiver();
		run sender(1);
#if N > 2
		run sender(2)
#endif
	}
	_nr_pr == 1;
	assert(!((pattern[0] | pattern[1] | pattern[2]) & due))
}
