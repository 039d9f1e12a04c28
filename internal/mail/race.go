package mail

import (
	"github.com/lockstep/lockstep/internal/elem/race"
	"github.com/lockstep/lockstep/internal/move"
	"github.com/lockstep/lockstep/internal/tuning"
)

// This file has the race detector report a rank that touches the buffer of a pending request.
// It would not by itself, whenever the rank's own goroutine goes on to copy the message.

// A watchedBuffer is the user's, which is touched elsewhere until the request is settled.
type watchedBuffer struct {
	data []byte
	key  race.Key
}

// Watch has the detector watch r's buffer. Call it before a receive is started, or after a send is. Acquiring abandoned also ends the watch.
//
// A receive goes to a new buffer, since the copy into the user's would be reported too.
func (r *Request) Watch(abandoned *race.Key) {
	w, touch := &watchedBuffer{data: r.Data}, race.Read
	if r.Kind == Receiving {
		r.Data, touch = r.Type.New(r.Count), race.Write
	}
	r.watched = w
	race.Elsewhere(func() { touch(w.data) }, &w.key, abandoned)
}

func (r *Request) unwatch() {
	w := r.watched
	r.watched = nil
	w.key.Acquire()
	if n := r.Status.Count * r.Type.Size; r.Kind == Receiving {
		move.Copy(r.Type, w.data[:n], r.Data[:n], tuning.Plain)
	}
}
