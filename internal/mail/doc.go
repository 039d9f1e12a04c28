// Package mail carries messages between ranks, in MPI's matching order. No
// operation costs more because of what else is pending, or has ever been sent.
//
// # Sending
//
// A sender puts its messages for one receiver on a link, in order, and never waits.
// A short message is buffered (eager), if few enough are in flight: it is copied, and its
// send is complete. Any other is lent: it stays in the sender's buffer until it has
// been copied to its receive. A rank that also receives in the same call may stage such a
// message instead. That is copied as a buffered one is, but its send completes only when it
// is matched. So staging changes a program's speed, and never whether it deadlocks.
//
// A receiver watches only a few links. The sender announces any other when it uses
// it, and may turn it to another receiver once it is empty again.
//
// # Matching
//
// A box has its posted receives, and a shelf of the messages that matched none.
// Whoever holds the box's lock may take a message off a link, and so gives it to the
// first receive that matches or shelves it. Usually that is the receiver. But a
// sender that waits does it for its own link, so that it need not wait for a
// receiver that is computing. Each side writes a word and then reads the other's:
//
//	sender:   publish the message; pressed = true; if posted != 0 { lock; match }
//	receiver: lock; posted++; if pressed { pressed = false; take all messages off the links }
//
// So once a sender waits and its receive is posted, one side sees the other. A receive need not look at a link
// before its own wait, which would take the line from a sender that is about to write it. While posted is zero no
// sender matches, and [Box.Take] needs no lock.
//
// # Copying
//
// Whoever matches a short message copies it there and then. A long one is offered to
// both ends, which claim its pieces one by one, so either can finish it alone.
//
// proof/mail_link.pml models the sending, mail.pml the matching, and mail_loan.pml
// the copying. Package wait has the memory order.
package mail
