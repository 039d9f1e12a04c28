package count_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/lockstep/lockstep/internal/testkit/count"
)

// sizesOf returns those at which a call is counted. They are smaller if a buffer grows with the number of ranks.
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

func needLeastBytes(t *testing.T, c count.Cluster, call count.CrossedCall, bytes, received int) {
	t.Helper()
	if least := c.LeastBytes(call, bytes); received < least {
		t.Fatalf("%s of %d B on %+v: the busiest process receives %d B, below the bound of %d B; its least in processes.go is too high, or its crossed form leaves data out",
			call.Name, bytes, c, received, least)
	}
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
				if !maps.EqualFunc(sent, received, slices.Equal) {
					t.Fatalf("%s of %d B on %+v: by sender and receiver, the lengths sent are %v, and those received %v", call.Name, bytes, c, sent, received)
				}
				needLeastBytes(t, c, call, bytes, most)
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

// The larger clusters take over a gigabyte, so only -update and -table check their columns.
func TestTheDocsQuoteTheTrafficBetweenMachines(t *testing.T) {
	clusters := []count.Cluster{{Processes: 16, RanksEach: 64}}
	if *table || *update {
		clusters = append(clusters, count.Cluster{Processes: 100, RanksEach: 64}, count.Cluster{Processes: 1024, RanksEach: 64})
	}
	head, rows := "| Call | Size |", []string{"| *The bound* | |"}
	for _, c := range clusters {
		head += fmt.Sprintf(" %d machines: messages | bytes |", c.Processes)
		rows[0] += fmt.Sprintf(" %d | 1 |", c.LeastRounds())
	}
	for _, call := range count.CrossedCalls {
		for _, bytes := range sizesOf(call) {
			row := fmt.Sprintf("| %s | %s |", call.Name, sizeText(bytes))
			for _, c := range clusters {
				messages, bytesIn := busiest(c, call, bytes)
				needLeastBytes(t, c, call, bytes, bytesIn)
				if messages < c.LeastRounds() {
					t.Errorf("%s of %d B on %+v: %d messages are too few to hear from every process, which takes %d", call.Name, bytes, c, messages, c.LeastRounds())
				}
				ratio := "–"
				if least := c.LeastBytes(call, bytes); least > 0 {
					ratio = fmt.Sprintf("%.1f", float64(bytesIn)/float64(least))
				}
				row += fmt.Sprintf(" %d | %s |", messages, ratio)
			}
			rows = append(rows, row)
		}
	}
	if *table {
		fmt.Printf("\nBetween machines, as docs/scaling.md has it:\n%s\n%s\n", head, strings.Join(rows, "\n"))
	}
	needDocsRows(t, "Between machines", rows)
	if t.Failed() && len(clusters) == 1 {
		t.Log("with -update, this test gives the whole of each row")
	}
}

func sizeText(bytes int) string {
	switch {
	case bytes == 0:
		return "–"
	case bytes%(1<<20) == 0:
		return fmt.Sprintf("%d MiB", bytes>>20)
	case bytes%(1<<10) == 0:
		return fmt.Sprintf("%d KiB", bytes>>10)
	}
	return fmt.Sprintf("%d B", bytes)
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
