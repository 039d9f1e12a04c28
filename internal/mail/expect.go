package mail

// mostExamined bounds the time for which ExpectsFromAbroad holds the box's lock.
const mostExamined = 256

// ExpectsFromAbroad reports whether one of the oldest posted receives has room for more than
// so many bytes, and may match a message from another process. Any goroutine may call it.
func (b *Box) ExpectsFromAbroad(bytes int) bool {
	b.mu.Lock()
	defer b.unlock()
	return b.receives.inOrder.search(mostExamined, func(r *Request) bool {
		return len(r.Data) > bytes && (r.Peer == AnySource || r.Group.Boxes[r.Peer] == nil)
	}) != nil
}
