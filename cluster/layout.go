package cluster

import (
	"github.com/lockstep/lockstep/internal/elem"
	"github.com/lockstep/lockstep/internal/process/wire"
)

// This file lays a frame out in a message. Every cache line that a short one saves is a transfer less between two cores.
//
//	the head's first stepBytes | the body's length | the rest of the head, unless it is a Step's | padding, if the body is long | the body

const (
	// stepBytes is the part of a head that a Step has. With the length, it fills one line.
	stepBytes = elem.Line - 8
	// headRoom is what goes before a long body, and keeps that on a line.
	headRoom = 3 * elem.Line
)

// bodyAt returns where a frame's body starts.
func bodyAt(kind wire.Kind, length int) int {
	switch {
	case length > wire.Brief:
		return headRoom
	case kind == wire.Step:
		return elem.Line
	}
	return elem.Size[wire.Head]() + 8
}

func lengthIn(message []byte) *int64 { return &elem.Typed[int64](message[stepBytes:elem.Line])[0] }

// putHead writes all that goes before a body, which ends the message.
func putHead(message []byte, head *wire.Head, length int) {
	*(*[stepBytes]byte)(message) = [stepBytes]byte(elem.One(head))
	*lengthIn(message) = int64(length)
	if head.Kind != wire.Step {
		copy(message[elem.Line:], elem.One(head)[stepBytes:])
	}
}

// getHead fills a head that is zero, and returns the message's body. Another version
// may lay out all but the first four bytes otherwise, and so has none.
func getHead(head *wire.Head, message []byte) (body []byte) {
	*(*[stepBytes]byte)(elem.One(head)) = [stepBytes]byte(message[:stepBytes])
	if head.Version != wire.Version {
		return nil
	}
	if head.Kind != wire.Step {
		copy(elem.One(head)[stepBytes:], message[elem.Line:])
	}
	length := int(*lengthIn(message))
	return message[bodyAt(head.Kind, length):][:length]
}
