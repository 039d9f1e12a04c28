package ranks

import (
	"fmt"
	"path/filepath"
	"reflect"
	"runtime"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/internal/mail"
	"github.com/lockstep/lockstep/topo"
)

// lastWords is what a rank was doing when its run failed.
type lastWords struct {
	text     string // the call, its communicator and its site
	relative string // the same, with peers as offsets from the rank, so that a ring reads alike
	site     string

	group    *group        // of a collective, or nil
	seq      uint64        // the rendezvous that it was in, or 0 if it had begun none
	partners []int         // the team ranks that its unfinished requests name
	anyone   []*mail.Group // and those that they take any sender from
}

func (r *rank) describe() *lastWords {
	c, comm := &r.call, r.call.comm
	w := &lastWords{site: caller()}
	w.text = c.describe(peerName) + " at " + w.site
	w.relative = c.describe(func(peer int) string {
		if peer < 0 || peer >= comm.Size() {
			return peerName(peer)
		}
		half := (comm.Size() - 1) / 2
		return fmt.Sprintf("rank%+d", (peer-comm.rank+comm.Size()+half)%comm.Size()-half)
	}) + " at " + w.site

	if c.kind.collective() {
		if w.group = comm.group; comm.meet.Seq > comm.began {
			w.seq = comm.meet.Seq
		}
	}
	for _, request := range c.awaited {
		switch {
		case request.Finished():
		case request.Peer == AnySource:
			w.anyone = append(w.anyone, request.Group)
		default:
			w.partners = append(w.partners, request.Group.Boxes[request.Peer].Rank)
		}
	}
	return w
}

// listedRequests is the most requests of one wait that a report spells out.
const listedRequests = 3

func (c *call) describe(peer func(int) string) string {
	var args []string
	add := func(format string, values ...any) { args = append(args, fmt.Sprintf(format, values...)) }
	switch {
	case c.kind == callExchangeHalo:
		add("%s, shape %v, width %d", c.typ.Name, c.comm.halo.shape, c.n)
	case c.typ != nil:
		add("%s × %d", c.typ.Name, c.n)
	case c.kind >= callSplit && c.kind <= callAlong && c.comm.describeProposal != nil:
		add("%s", c.comm.describeProposal())
	}
	if c.op != nil && c.op.Name != "" {
		add("%s", c.op.Name)
	}
	switch c.kind {
	case callSend, callIsend:
		add("to %s, tag %s", peer(c.root), tagName(c.tag))
	case callRecv, callIrecv, callProbe:
		add("from %s, tag %s", peer(c.root), tagName(c.tag))
	case callSendrecv:
		add("from %s, to %s, tag %s", peer(c.from), peer(c.root), tagName(c.tag))
	case callWait, callDone, callWaitAll, callWaitAny:
		for _, request := range c.awaited {
			if !request.Finished() {
				add("%s", describeRequestWith(request, peer))
			}
		}
		if more := len(args) - listedRequests; more > 0 {
			args = append(args[:listedRequests], fmt.Sprintf("and %d more", more))
		}
		return fmt.Sprintf("%v(%s)", c.kind, strings.Join(args, ", "))
	default:
		if c.root != everyone {
			add("root %d", c.root)
		}
	}
	return fmt.Sprintf("%v(%s) on %s", c.kind, strings.Join(args, ", "), c.comm.name())
}

func describeRequest(r *mail.Request) string { return describeRequestWith(r, peerName) }

func describeRequestWith(r *mail.Request, peer func(int) string) string {
	if r.Kind == mail.Probing {
		return fmt.Sprintf("probe(from %s, tag %s) on %s", peer(r.Peer), tagName(r.Tag), r.Group.Name())
	}
	what, way := "send", "to"
	if r.Kind != mail.Sending {
		what, way = "receive", "from"
	}
	return fmt.Sprintf("%s(%s × %d, %s %s, tag %s) on %s", what, r.Type.Name, r.Count, way, peer(r.Peer), tagName(r.Tag), r.Group.Name())
}

func describeLetter(l mail.Letter) string {
	return fmt.Sprintf("a message (%s × %d, tag %d) from rank %d", l.Type, l.Count, l.Tag, l.From)
}

func peerName(peer int) string {
	switch peer {
	case AnySource:
		return "AnySource"
	case topo.NoRank:
		return "NoRank"
	}
	return fmt.Sprint(peer)
}

func tagName(tag int) string {
	if tag == AnyTag {
		return "AnyTag"
	}
	return fmt.Sprint(tag)
}

// caller returns the file and line of the innermost code that is not ours. If
// that was deferred and a panic is running it, it also says where the panic
// began, since unwinding the rank is about to replace it.
func caller() (site string) {
	own := reflect.TypeFor[Comm]().PkgPath()
	module := strings.TrimSuffix(own, "ranks")
	ours := []string{own + ".", module + "internal/", module + "combine.", module + "combine/", "runtime."}
	var pcs [48]uintptr
	frames, panicking := runtime.CallersFrames(pcs[:runtime.Callers(2, pcs[:])]), false
	for more := true; more; {
		var frame runtime.Frame
		frame, more = frames.Next()
		name, place := frame.Function, fmt.Sprintf("%s:%d", filepath.Base(frame.File), frame.Line)
		switch {
		case slices.ContainsFunc(ours, func(prefix string) bool { return strings.HasPrefix(name, prefix) }):
			panicking = panicking || site != "" && name == "runtime.gopanic"
		case site == "":
			site = place
		case panicking:
			return site + ", deferred during a panic at " + place
		}
	}
	return site
}
