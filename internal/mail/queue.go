package mail

// A queue keeps items in order, and reuses its array. Removing an item costs as
// much as finding it did, so taking the first is quick however many wait.
type queue[T any] struct {
	array []T
	start int
}

func (q *queue[T]) items() []T  { return q.array[q.start:] }
func (q *queue[T]) empty() bool { return q.start == len(q.array) }

func (q *queue[T]) push(item T) {
	if len(q.array) == cap(q.array) && q.start > len(q.array)/2 {
		q.array, q.start = q.array[:copy(q.array, q.items())], 0
	}
	q.array = append(q.array, item)
}

func (q *queue[T]) remove(i int) {
	if items := q.items(); i > 0 {
		copy(items[1:], items[:i])
	}
	if q.start++; q.empty() {
		q.array, q.start = q.array[:0], 0
	}
}
