package count_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/lockstep/lockstep/internal/testkit/count"
)

// sizesOf returns those at which a call is counted. The calls of blocks have a block for every rank.
func sizesOf(call count.CrossedCall) []int {
	switch call.Name {
	case "Barrier":
		return []int{0}
	case "Alltoall":
		return []int{8}
	case "Gather", "Scatter", "Allgather", "ExchangeHalo":
		return []int{8, 8 << 10}
	}
	return []int{8, 1 << 20}
}

func TestEveryMessageBetweenProcessesHasItsReceive(t *testing.T) {
	for _, c := range []count.Cluster{{Processes: 2, RanksEach: 4}, {Processes: 3, RanksEach: 4}, {Processes: 5, RanksEach: 3}, {Processes: 16, RanksEach: 2}, {Processes: 17, RanksEach: 3}, {Processes: 41, RanksEach: 1}} {
		for _, call := range count.CrossedCalls {
			for _, bytes := range sizesOf(call) {
				sent, received, most := map[[2]int][]int{}, map[[2]int][]int{}, 0
				for p := range c.Processes {
					traffic := c.Count(call, bytes, p)
					for _, m := range traffic.Sent {
						sent[[2]int{p, m.Peer}] = append(sent[[2]int{p, m.Peer}], m.Bytes)
					}
					for _, m := range traffic.Received {
						received[[2]int{m.Peer, p}] = append(received[[2]int{m.Peer, p}], m.Bytes)
					}
					most = max(most, traffic.BytesIn())
				}
				if fmt.Sprint(sent) != fmt.Sprint(received) || most < c.LeastBytes(call, bytes) {
					t.Errorf("%s of %d B on %v sends %v, receives %v, and has a bound of %d B", call.Name, bytes, c, sent, received, c.LeastBytes(call, bytes))
				}
			}
		}
	}
}

func TestABlockCrossesOnceAndAReductionSendsAVectorForEachSubtree(t *testing.T) {
	named := func(name string) count.CrossedCall {
		return count.CrossedCalls[slices.IndexFunc(count.CrossedCalls, func(c count.CrossedCall) bool { return c.Name == name })]
	}
	c := count.Cluster{Processes: 7, RanksEach: 6}
	for _, name := range []string{"Gather", "Allgather", "Alltoall", "ExchangeHalo"} {
		if got, want := c.Count(named(name), 800, 0).BytesIn(), c.LeastBytes(named(name), 800); got != want {
			t.Errorf("%s brings %d B, and not %d", name, got, want)
		}
	}
	// Of twelve ranks, 0 to 5 are the subtrees 0-3 and 4-5, and 6 to 11 are 6-7 and 8-11.
	if got := (count.Cluster{Processes: 2, RanksEach: 6}).Count(named("Allreduce"), 800, 0).Sent; !slices.Equal(got, []count.Message{{Peer: 1, Bytes: 1600}}) {
		t.Errorf("an Allreduce sends %v", got)
	}
}

// TestTableOfClusters prints its table for make counts. It counts the first, middle and last processes.
func TestTableOfClusters(t *testing.T) {
	clusters := []count.Cluster{{Processes: 16, RanksEach: 64}}
	if *table {
		clusters = []count.Cluster{{Processes: 2, RanksEach: 64}, {Processes: 16, RanksEach: 64}, {Processes: 100, RanksEach: 64}, {Processes: 1024, RanksEach: 64}}
	}
	text := "Messages and bytes that the busiest process receives, with their lower bounds in brackets. Each machine has 64 ranks.\n\n| Call | Size |"
	rule := "|---|---|"
	for _, c := range clusters {
		text, rule = text+fmt.Sprintf(" %d machines: messages | bytes |", c.Processes), rule+"---|---|"
	}
	text += "\n" + rule + "\n"
	for _, call := range count.CrossedCalls {
		for _, bytes := range sizesOf(call) {
			text += fmt.Sprintf("| %s | %d |", call.Name, bytes)
			for _, c := range clusters {
				messages, bytesIn := busiest(c, call, bytes)
				text += fmt.Sprintf(" %d (%d) | %d (%d) |", messages, c.LeastRounds(), bytesIn, c.LeastBytes(call, bytes))
				if messages < c.LeastRounds() || bytesIn < c.LeastBytes(call, bytes) {
					t.Errorf("%s of %d B on %v beats its bound", call.Name, bytes, c)
				}
			}
			text += "\n"
		}
	}
	if *table {
		fmt.Print("\n" + text)
	}
}

func busiest(c count.Cluster, call count.CrossedCall, bytes int) (messages, bytesIn int) {
	sample := []int{0, c.Processes / 2, c.Processes - 1}
	if call.Name == "Alltoall" { // all are alike, and each takes seconds
		sample = sample[:1]
	}
	for _, process := range sample {
		traffic := c.Count(call, bytes, process)
		messages, bytesIn = max(messages, len(traffic.Received)), max(bytesIn, traffic.BytesIn())
	}
	return messages, bytesIn
}
