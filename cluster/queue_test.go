package cluster

import (
	"math/rand/v2"
	"testing"
)

func TestAQueueKeepsItsOrderAndGivesBackItsRoom(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var q queue[int]
	pushed, popped := 0, 0
	for range 1000 {
		for range random.IntN(3 * shortQueue) {
			q.push(pushed)
			pushed++
		}
		for range min(random.IntN(4*shortQueue), pushed-popped) {
			first := *q.first()
			if got := q.pop(); first != popped || got != popped {
				t.Fatalf("the first is %d, and pop gave %d; want %d", first, got, popped)
			}
			popped++
		}
		if q.len() != pushed-popped || q.len() == 0 && cap(q.items) > shortQueue {
			t.Fatalf("it holds %d in room for %d; want %d", q.len(), cap(q.items), pushed-popped)
		}
	}
}
