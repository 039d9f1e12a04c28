/* Copying lent messages. Rank 0 sends two with one loan: both to rank 1, or one each
 * to ranks 1 and 2. A message is short, and is copied by whoever matches it, or has
 * two pieces. After starting its end of one, a rank waits for it, or goes away for good.
 * So the first receiver may still be looking when the loan carries the second.
 *
 * Holds: each piece is copied once, between the buffers of its own message. An end is
 * complete only once all has been copied. One that waits finishes, and never sleeps
 * for ever, whatever the other does once it has started its end.
 *
 * Leaves out: how the ends find each other, which is one step under a lock here
 * (mail_link.pml and mail.pml); the bell (park.pml); and failure (drain.pml).
 *
 * Ranks: 2 3
 * Faults: NO_GAP RESTARTS CLAIMABLE_EARLY NO_COPIED CLAIMS_BLINDLY CLAIMS_LATE
 * Faults: NO_OFFERED NO_OFFER_WAKE NO_PIECE_WAKE NO_CLOSE NO_CLOSE_WAKE
 *
 * Steps: loan.gap=NO_GAP
 * Steps: loan.close=NO_CLOSE loan.close-wake=NO_CLOSE_WAKE loan.offered=NO_OFFERED
 *   loan.offer-wake=NO_OFFER_WAKE
 * Steps: loan.copied=NO_COPIED loan.claimable
 * Steps: loan.closed=NO_CLOSE
 * Steps: loan.bounds=CLAIMS_LATE loan.claim=CLAIMS_BLINDLY loan.piece-wake=NO_PIECE_WAKE
 */
#define MESSAGES 2
#define PIECES 2
#define WHOLE 3 /* the set of both pieces */
#define RECEIVER(k) (N == 2 -> 1 : 1 + (k))

#if defined(NO_GAP)
#define BEGIN(k) (1 + (k) * PIECES)
#elif defined(RESTARTS)
#define BEGIN(k) 1
#else
#define BEGIN(k) (1 + (k) * (PIECES + 1))
#endif
#define END(k) (BEGIN(k) + PIECES)

mtype = { unmatched, offered, delivered, awake, dozing, asleep };

byte buffers, claimed, copied; /* the loan; its buffers are those of this message */

/* These are by message. */
bool sent[MESSAGES], posted[MESSAGES], matching[MESSAGES];
mtype state[MESSAGES] = unmatched;
byte written[MESSAGES]; /* a set of pieces, which only the assertions read */

mtype waiter[N] = awake;

inline wake(rank) { waiter[rank] = awake }

inline offer() {
#ifdef CLAIMABLE_EARLY
	copied = BEGIN(k);
	claimed = BEGIN(k);
	buffers = k
#else
	buffers = k;
#ifndef NO_COPIED
	copied = BEGIN(k);
#endif
	claimed = BEGIN(k)
#endif
}

inline deliver() {
	if
	:: d_step { assert(!written[k]); written[k] = WHOLE }
		state[k] = delivered;
#ifndef NO_CLOSE
		copied = END(k);
#endif
#ifndef NO_CLOSE_WAKE
		wake(0)
#endif
	:: offer();
#ifndef NO_OFFERED
		state[k] = offered;
#endif
#ifndef NO_OFFER_WAKE
		wake(0)
#endif
	fi
}

inline match() {
	if
	:: d_step { sent[k] && posted[k] -> posted[k] = false; matching[k] = true }
		deliver();
		matching[k] = false
	:: !matching[k] && !(sent[k] && posted[k])
	fi
}

#ifdef CLAIMS_LATE
#define CLAIMABLE (at >= BEGIN(k) && at != END(k))
#else
#define CLAIMABLE (at >= BEGIN(k) && at < END(k))
#endif

inline copy_pieces(partner) {
	do
	:: at = claimed;
		if
		:: atomic { !CLAIMABLE -> at = 0; break }
#ifdef CLAIMS_BLINDLY
		:: d_step { CLAIMABLE -> claimed = at + 1 }
#else
		:: CLAIMABLE && claimed != at
		:: d_step { CLAIMABLE && claimed == at -> claimed++ }
#endif
			d_step {
				assert(buffers == k && !(written[k] >> (at - BEGIN(k)) & 1));
				written[k] = written[k] | 1 << (at - BEGIN(k))
			}
			d_step { copied++; at = copied }
			if
#ifndef NO_PIECE_WAKE
			:: at == END(k) -> wake(partner)
#endif
			:: else
			fi
		fi
	od
}

inline sleep(me) {
	waiter[me] = (waiter[me] == dozing -> asleep : waiter[me]);
	waiter[me] == awake
}

active proctype sender() {
	byte k, at;
	bool pressed;
send:
#ifdef RESTARTS
	atomic { claimed = 0; copied = 0 }
#endif
	sent[k] = true;
	wake(RECEIVER(k));
	if
	:: k == MESSAGES - 1 -> goto gone
	:: pressed = false
	fi;
	do
	:: waiter[0] = dozing;
		if
		:: !pressed && copied < BEGIN(k) -> match()
		:: else
		fi;
		pressed = true;
		copy_pieces(RECEIVER(k));
		if
		:: copied >= END(k) -> break
		:: else -> sleep(0)
		fi
	od;
	atomic { assert(written[k] == WHOLE); waiter[0] = awake; k++ }
	if
	:: k < MESSAGES -> goto send
	:: else
	fi;
gone:
}

active [N - 1] proctype receiver() {
	byte k = _pid - 1, at;
receive:
	posted[k] = true;
	match();
	if
	:: N > 2 || k == MESSAGES - 1 -> goto gone
	:: skip
	fi;
	do
	:: waiter[_pid] = dozing;
		match();
		if
		:: state[k] == offered -> copy_pieces(0)
		:: else
		fi;
		if
		:: state[k] == delivered || state[k] == offered && copied >= END(k) -> break
		:: else -> sleep(_pid)
		fi
	od;
	atomic { assert(written[k] == WHOLE); waiter[_pid] = awake; k++ }
	if
	:: N == 2 && k < MESSAGES -> goto receive
	:: else
	fi;
gone:
}
