package comm

import (
	"fmt"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/internal/comm/kind"
	"github.com/lockstep/lockstep/internal/diagnose"
	"github.com/lockstep/lockstep/internal/mail"
	"github.com/lockstep/lockstep/topo"
)

// describe returns what the rank is doing, for a report.
func (r *Rank) describe() *diagnose.RankState {
	c := r.Call.comm
	w := &diagnose.RankState{Wait: r.wait()}
	w.Site, w.Stack = diagnose.Callers()
	w.Text = r.describeCall(peerName) + " at " + w.Site
	w.Relative = r.describeCall(func(peer int) string {
		if peer < 0 || peer >= c.Size() {
			return peerName(peer)
		}
		half := (c.Size() - 1) / 2
		return fmt.Sprintf("rank%+d", (peer-c.rank+c.Size()+half)%c.Size()-half)
	}) + " at " + w.Site
	if r.Call.Kind.Collective() && c.engine.Seq == c.began {
		w.Early, w.Wait = true, diagnose.Wait{}
	}
	if s := r.pendingCrossed(); s != nil {
		w.Suffix = ", with " + s.describe(peerName) + " pending" + r.observer.startedAt(s.site)
	}
	return w
}

// pendingCrossed returns the first unfinished collective that the rank has started between
// processes, unless it is waiting for that. A mismatch in it may be what has failed the run.
func (r *Rank) pendingCrossed() (first *startedCall) {
	for _, s := range r.pendingStarted() {
		if s.comm.spans && !s.finished() && (first == nil || s.start < first.start) {
			first = s
		}
	}
	if slices.ContainsFunc(r.awaited, func(request Request) bool { return request.started == first }) {
		return nil
	}
	return first
}

// wait returns what the rank's call needs of the others.
func (r *Rank) wait() (w diagnose.Wait) {
	if c := r.Call.comm; r.phase == inCodedCall || r.Call.Kind.Collective() {
		return diagnose.Wait{SyncPoints: []diagnose.SyncPoint{{Of: (*diagnosed)(c.group), Number: c.engine.Seq}}}
	}
	w.AnyOf = r.anyOf && len(r.awaited) > 0
	for _, request := range r.awaited {
		switch m := request.message; {
		case request.needsNobody() && r.anyOf: // step: deadlock.any-finished
			return diagnose.Wait{}
		case request.needsNobody(): // step: deadlock.finished
		case m == nil && request.started.exchange != nil:
			w.Partners = append(w.Partners, request.started.exchange.Awaited()...)
		case m == nil:
			w.SyncPoints = append(w.SyncPoints, diagnose.SyncPoint{Of: (*diagnosed)(request.started.comm.group), Started: true, Number: request.started.number + 1})
		case m.Peer == mail.AnySource:
			w.Anyone = append(w.Anyone, (*senders)(m.Group))
		default:
			w.Partners = append(w.Partners, m.Group.Ranks[m.Peer])
		}
	}
	return w
}

// needsNobody reports whether a live request is complete, or its rank can finish it alone.
func (r Request) needsNobody() bool {
	if r.message != nil {
		return r.message.Matched()
	}
	if r.started.exchange != nil {
		return len(r.started.exchange.Awaited()) == 0
	}
	return r.complete()
}

// listedRequests is the most requests of one wait that a report spells out.
const listedRequests = 3

func (r *Rank) describeCall(peer func(int) string) string {
	if k := r.Call.Kind; k < kind.Cancel || k > kind.WaitAny {
		return r.Call.describe(peer)
	}
	var args []string
	for _, request := range r.awaited {
		switch {
		case request.complete():
		case request.message != nil:
			args = append(args, describeRequest(request.message, peer))
		default:
			args = append(args, request.started.describe(peer))
		}
	}
	if more := len(args) - listedRequests; more > 0 {
		args = append(args[:listedRequests], fmt.Sprintf("and %d more", more))
	}
	return fmt.Sprintf("%v(%s)", r.Call.Kind, strings.Join(args, ", "))
}

func (c *Call) describe(peer func(int) string) string {
	var args []string
	add := func(format string, values ...any) { args = append(args, fmt.Sprintf(format, values...)) }
	switch {
	case c.Kind.HasHalo() && c.Block != nil:
		add("%s, shape %v%s", c.Type.Name, c.Block.Shape, describeWidths(c.Block.Widths))
	case c.Kind.HasFile() && c.Block != nil:
		add("%s, global %v%s", c.Type.Name, c.Block.Shape, describeWidths(c.Block.Widths))
	case c.Kind.HasHalo(), c.Kind.HasFile():
		add("%s", c.Type.Name)
	case c.Kind == kind.For:
		add("n %d, grain %d", c.N, c.Grain)
	case c.Kind == kind.RecvAppend:
		add("%s", c.Type.Name)
	case c.Type != nil:
		add("%s × %d", c.Type.Name, c.N)
	case c.Kind.Derives() && c.Args != nil:
		add("%s", c.Args())
	}
	if c.Op != nil && c.Op.Name != "" {
		add("%s", c.Op.Name)
	}
	switch c.Kind {
	case kind.Send, kind.Isend, kind.Issend:
		add("to %s, tag %s", peer(c.Root), tagName(c.Tag))
	case kind.Recv, kind.RecvAppend, kind.Irecv, kind.Probe, kind.Iprobe:
		add("from %s, tag %s", peer(c.Root), tagName(c.Tag))
	case kind.Sendrecv:
		add("from %s, to %s, tag %s", peer(c.From), peer(c.Root), tagName(c.Tag))
	case kind.FillGhosts, kind.IfillGhosts, kind.ReduceGhosts:
		add("Ghosts %d", c.Tag)
	default:
		if c.Root != NoRoot {
			add("root %d", c.Root)
		}
	}
	return fmt.Sprintf("%v(%s) on %s", c.Kind, strings.Join(args, ", "), c.comm.name())
}

// describeWidths returns what follows a shape.
func describeWidths(widths []int) string {
	switch len(widths) {
	case 0:
		return ""
	case 1:
		return fmt.Sprint(", width ", widths[0])
	}
	return fmt.Sprint(", widths ", widths)
}

func describeRequest(r *mail.Request, peer func(int) string) string {
	if r.Kind == mail.Probing {
		return fmt.Sprintf("probe(from %s, tag %s) on %s", peer(r.Peer), tagName(r.Tag), r.Group.Name())
	}
	if r.Kind != mail.Receiving {
		return describeMessageCall("send", r, peer)
	}
	return describeMessageCall("receive", r, peer)
}

// describeMessageCall writes a send or a receive as a call of this name.
func describeMessageCall(name string, r *mail.Request, peer func(int) string) string {
	way := "from"
	if r.Kind != mail.Receiving {
		way = "to"
	}
	return fmt.Sprintf("%s(%s × %d, %s %s, tag %s) on %s", name, r.Type.Name, r.Count, way, peer(r.Peer), tagName(r.Tag), r.Group.Name())
}

func describeLetter(l mail.Letter) string {
	return fmt.Sprintf("a message (%s × %d, tag %d) from rank %d", l.Type, l.Count, l.Tag, l.From)
}

func peerName(peer int) string {
	switch peer {
	case mail.AnySource:
		return "AnySource"
	case topo.NoRank:
		return "NoRank"
	}
	return fmt.Sprint(peer)
}

func tagName(tag int) string {
	if tag == mail.AnyTag {
		return "AnyTag"
	}
	return fmt.Sprint(tag)
}
