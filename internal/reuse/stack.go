// Package reuse keeps what a rank has made for its next calls, within bounds.
package reuse

import "weak"

// Held is how many records a Stack keeps from the collector. It serves a rank with dozens of neighbours.
const Held = 128

// A Stack has records that its one owner can reuse. Those beyond Held last until the next collection.
type Stack[T any] struct {
	held []*T
	rest weak.Pointer[[]*T]
}

// Get removes a record and returns it, or returns nil if there is none.
func (s *Stack[T]) Get() *T {
	if len(s.held) > 0 {
		return Pop(&s.held)
	}
	if rest := s.rest.Value(); rest != nil && len(*rest) > 0 {
		return Pop(rest)
	}
	return nil
}

// Put adds a record.
func (s *Stack[T]) Put(record *T) {
	if len(s.held) < Held {
		s.held = append(s.held, record)
		return
	}
	rest := s.rest.Value()
	if rest == nil {
		rest = new([]*T)
		s.rest = weak.Make(rest)
	}
	*rest = append(*rest, record)
}

// Pop removes the last element of a slice that is not empty, and leaves no pointer to it behind.
func Pop[T any](stack *[]*T) *T {
	last := len(*stack) - 1
	top := (*stack)[last]
	(*stack)[last] = nil
	*stack = (*stack)[:last]
	return top
}
