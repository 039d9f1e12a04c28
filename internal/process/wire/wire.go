// Package wire is what travels between the processes of a team: frames, and the carrier
// that moves them. Frames from one process to another arrive in the order of their sending.
package wire

import (
	"errors"

	"github.com/lockstep/lockstep/internal/meet"
)

// Version numbers the protocol. It must change with anything that is sent. Every version
// opens with a short frame, whose first four bytes are this number.
const Version = 3

// ErrMPI is wrapped by every error of a carrier.
var ErrMPI = errors.New("MPI failed")

// A Kind says what a frame is for.
type Kind uint32

// The kinds of frame.
const (
	Control  Kind = iota // from one agent to another; Count is 1 if the next one goes on with it
	Step                 // of a collective
	Buffered             // a whole message
	Offer                // of a message that waits for its receive; the body is its first bytes, or none
	Accept               // the answer to an offer, once it has been matched
	Piece                // of an accepted message
	Credit               // for buffered messages that have been received
	Ping                 // asks whether a process is still there
	Pong                 // the answer, whose Count is 1 if the sender's ranks have yet to stop
	Quit                 // its sender has given the job up, for the reason in the body
)

// A Head describes a frame. It holds no pointers, and travels as its bytes.
type Head struct {
	Version uint32
	Kind    Kind
	Run     uint64 // counts the runs of all the job's teams
	Context uint64 // names the communicator

	Type uint64 // the fingerprint of the elements' type

	// Only a Step frame has Signature and Tally, and it has no later field.
	Signature meet.Signature
	Tally     uint64

	// The frames of a point-to-point message have the rest.
	Ticket           uint64 // identifies an offered message to its sender
	Tag, Count       int64
	Sender, Receiver int32 // in the team
	Source           int32 // the sender's rank in the communicator
	TypeName         [44]byte
}

// A Frame is a head and a body that have arrived.
type Frame struct {
	From int
	Head
	// Body lies in Buffer or, if that is nil, comes from the carrier's pool.
	Body   []byte
	Buffer Buffer
}

const (
	// Longest is the longest body. Longer data goes in pieces, so that one is copied while others travel.
	// Over TCP, MPICH takes a fifth longer with messages of 256 KiB or more.
	Longest = 255 << 10
	// Brief is the longest body that is as quick to copy as to hold in a Buffer. No such body comes in one.
	Brief = 2 << 10
	// Short is the longest body that an MPI sends over TCP with no further poll by its sender.
	Short = 32 << 10
)

// A Buffer is a body in the carrier's own memory, which it sends and receives without a copy. That memory is not
// the collector's, so each Buffer must be released, and its bytes not touched after that.
type Buffer interface {
	// Bytes may be used at any time. The other methods count as calls of the carrier.
	Bytes() []byte
	// Send is [Carrier.Send] of the bytes, which must not change from then on. Every send of one Buffer has the same head.
	Send(to int, head *Head, done func()) error
	// Release works even after the carrier has failed, and need not wait for sends.
	Release()
}

// A Carrier moves frames. Its caller makes one call at a time, and calls Open and Close on one thread.
type Carrier interface {
	// Open returns the number of this process, and how many there are.
	Open(pool *Pool) (process, processes int, err error)
	// Send copies a body of up to Longest bytes, and never waits. If that copy faults, it panics and has sent
	// nothing. If done is not nil, a later Poll calls it once the frame needs no more of this process.
	Send(to int, head *Head, body []byte, done func()) error
	// NewBuffer returns room for a body of up to Longest bytes, or nil if too much of the carrier's memory is in use.
	NewBuffer(n int) (Buffer, error)
	// Poll makes progress, and reports whether it has filled f with a frame.
	Poll(f *Frame) (bool, error)
	// Flushed reports whether every send is done.
	Flushed() bool
	// Moving reports whether a frame is under way, which may go only as fast as the polls come.
	Moving() bool
	// Close is collective. No frame may be under way.
	Close() error
}
