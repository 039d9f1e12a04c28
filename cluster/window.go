package cluster

import "github.com/lockstep/lockstep/cluster/internal/mpi"

// A window is the messages under way to one process, or from one, oldest first.
//
// Windows bound the MPI's memory. Each holds about windowBytes at most, and none grows once all
// together hold sharedBytes. But an empty one always takes a message, so no process waits for
// memory that is held for another, and no receive for memory that sends hold.
type window[F any] struct {
	queue[message[F]]
	bytes int
}

const (
	windowBytes    = 1 << 20
	windowMessages = 256 // An MPI has a record for each, which we do not count.
	sharedBytes    = 16 << 20
)

// A message is a send or a receive that has been started. F is what the carrier must remember of it.
type message[F any] struct {
	request mpi.Request
	buffer  mpi.Buffer
	of      F
}

// hasRoom reports whether another message may start.
func (w *window[F]) hasRoom(b *buffers) bool {
	return w.len() == 0 || w.len() < windowMessages && w.bytes < windowBytes && b.usedBytes < sharedBytes
}

func (w *window[F]) add(m message[F]) {
	w.push(m)
	w.bytes += m.buffer.Cap()
}

// retire removes the oldest messages as long as they are done, and calls end on each before it frees the buffer.
func (w *window[F]) retire(b *buffers, end func(message[F])) error {
	for w.len() > 0 {
		if done, err := b.world.Test(&w.first().request); !done || err != nil {
			return err
		}
		m := w.pop()
		w.bytes -= m.buffer.Cap()
		end(m)
		if err := b.put(m.buffer); err != nil {
			return err
		}
	}
	return nil
}
