package cluster

// A queue is first in, first out. It allocates nothing while it stays short.
type queue[T any] struct {
	items []T
	head  int // how many of the items have been popped
}

// shortQueue is how many items a queue may keep room for when it is empty.
const shortQueue = 64

func (q *queue[T]) len() int { return len(q.items) - q.head }

// first returns the oldest item, which stays in place until the next push or pop.
func (q *queue[T]) first() *T { return &q.items[q.head] }

func (q *queue[T]) push(item T) { q.items = append(q.items, item) }

func (q *queue[T]) pop() (item T) {
	item, q.items[q.head] = q.items[q.head], item
	q.head++
	switch {
	case q.len() == 0 && cap(q.items) > shortQueue:
		*q = queue[T]{}
	case q.len() <= q.head: // so each pop pays for moving at most one item
		n := copy(q.items, q.items[q.head:])
		clear(q.items[n:])
		q.items, q.head = q.items[:n], 0
	}
	return item
}
