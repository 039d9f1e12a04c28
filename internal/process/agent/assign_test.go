package agent

import (
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/lockstep/lockstep/topo"
)

// on returns the hello of a process that may use some CPUs of a host. CPUs i and i+8 share a core.
func on(host string, ids ...int) *hello {
	h := &hello{Host: host, Processors: 64}
	for _, id := range ids {
		h.CPUs = append(h.CPUs, topo.CPU{ID: id, Core: id % 8})
	}
	return h
}

func TestProcessesOnOneHostDivideTheCoresThatTheyShare(t *testing.T) {
	named, limited := on("a", 0, 1, 2, 3), on("b", 0, 1, 2, 3)
	named.NamedCPUs, limited.Processors = 3, 2
	for name, test := range map[string]struct {
		hellos []*hello
		cpus   [][]int
		starts []int
	}{
		"other hosts":   {[]*hello{on("a", 0, 1), on("b", 0, 1)}, [][]int{nil, nil}, []int{0, 2, 4}},
		"masks apart":   {[]*hello{on("a", 0, 1), on("a", 2, 3, 4)}, [][]int{nil, nil}, []int{0, 2, 5}},
		"one mask":      {[]*hello{on("a", 0, 1, 2, 8, 9, 10), on("a", 0, 1, 2, 8, 9, 10)}, [][]int{{0, 1, 8, 9}, {2, 10}}, []int{0, 2, 3}},
		"overlap":       {[]*hello{on("a", 0, 1, 2), on("a", 1, 2, 3, 4)}, [][]int{{0, 1}, {2, 3, 4}}, []int{0, 2, 5}},
		"too few cores": {[]*hello{on("a", 0, 1), on("a", 0, 1), on("a", 0, 1)}, [][]int{{0}, {1}, {0}}, []int{0, 1, 2, 3}},
		"limits":        {[]*hello{named, on("a", 0, 1, 2, 3), limited}, [][]int{nil, nil, nil}, []int{0, 3, 7, 9}},
	} {
		assignments, refusal := assignRanks(test.hellos)
		var cpus [][]int
		for process, d := range assignments {
			cpus = append(cpus, d.CPUs)
			if d.Coreless != (name == "too few cores" && process == 2) || d.Coreless != (d.Remark != "") {
				t.Errorf("%s: process %d has %+v", name, process, d)
			}
		}
		if refusal != nil || !reflect.DeepEqual(cpus, test.cpus) || !slices.Equal(assignments[0].Starts, test.starts) {
			t.Errorf("%s: got %+v and %v", name, assignments, refusal)
		}
	}
}

func TestAProcessOnOneCoreIsToldSo(t *testing.T) {
	assignments, _ := assignRanks([]*hello{on("a", 0), on("a", 1, 9)})
	for _, d := range assignments {
		if !strings.Contains(d.Remark, "confined to one CPU") {
			t.Errorf("got %+v", d)
		}
	}
}

func TestMoreCoresThanRanksMayBeAreRefused(t *testing.T) {
	many := on("a", 0)
	many.NamedCPUs = 40_000
	if _, refusal := assignRanks([]*hello{many, many}); refusal == nil || !strings.Contains(refusal.Text, "80000") {
		t.Errorf("got %v", refusal)
	}
}

func TestAReportNamesAFewHostsOnEachLine(t *testing.T) {
	r := roster{hosts: strings.Fields("a b b c d e"), starts: []int{0, 2, 3, 4, 5, 6, 7}}
	for want, ids := range map[string][]int{"ranks 2-3 (on b)": {2, 3}, "ranks 0-6 (on a, b, c, and 2 more hosts)": {0, 1, 2, 3, 4, 5, 6}} {
		if got := r.name(ids); got != want {
			t.Errorf("got %q, and not %q", got, want)
		}
	}
}
