package mail

// A node is an item's place in one ring. The item holds it, so joining and
// leaving a ring allocate nothing and take constant time.
type node[T any] struct {
	prev, next *node[T]
	item       *T
}

func (n *node[T]) inRing() bool { return n.item != nil }

// A ring is a queue from which any item can be removed.
type ring[T any] struct {
	first *node[T]
	len   int
}

// front returns the oldest item, or nil.
func (r *ring[T]) front() *T {
	if r.first == nil {
		return nil
	}
	return r.first.item
}

// search returns the oldest item that matches, among the first so many, or nil.
func (r *ring[T]) search(most int, matches func(*T) bool) *T {
	for n, left := r.first, min(r.len, most); left > 0; n, left = n.next, left-1 {
		if matches(n.item) {
			return n.item
		}
	}
	return nil
}

func (r *ring[T]) push(n *node[T], item *T) {
	n.item = item
	r.len++
	if r.first == nil {
		r.first, n.prev, n.next = n, n, n
		return
	}
	n.prev, n.next = r.first.prev, r.first
	n.prev.next, n.next.prev = n, n
}

func (r *ring[T]) remove(n *node[T]) {
	r.len--
	n.prev.next, n.next.prev = n.next, n.prev
	if r.len == 0 {
		r.first = nil
	} else if r.first == n {
		r.first = n.next
	}
	*n = node[T]{}
}

// rotate moves the front item to the back.
func (r *ring[T]) rotate() { r.first = r.first.next }

// all yields the items, oldest first.
func (r *ring[T]) all(yield func(*T) bool) {
	for n, left := r.first, r.len; left > 0 && yield(n.item); left-- {
		n = n.next
	}
}
