package agent

import (
	"fmt"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/internal/diagnose"
	"github.com/lockstep/lockstep/internal/diagnose/words"
)

// A rankSummary has the parts of [diagnose.RankState] that mean something in another process.
// A rank that has returned has no Text.
type rankSummary struct {
	Text, Relative, Suffix string
	Stack                  []string
	Early                  bool
	Partners               []int
}

// A roster says where the team's ranks are.
type roster struct {
	hosts  []string // by process, once all have joined
	starts rankStarts
}

// namedHosts is the most that a line of a report lists.
const namedHosts = 3

// name names some ranks, and their hosts.
func (r roster) name(ids []int) string {
	processes := make([]int, len(ids))
	for i, id := range ids {
		processes[i] = r.starts.processOf(id)
	}
	return words.Ranks(ids) + r.where(processes)
}

// nameProcesses names some processes, and their hosts.
func (r roster) nameProcesses(processes []int) string {
	if len(processes) == 1 {
		return fmt.Sprint("process ", processes[0], r.where(processes))
	}
	return "processes " + words.Spans(processes) + r.where(processes)
}

// where names the hosts of some processes, if those are known.
func (r roster) where(processes []int) string {
	if r.hosts == nil {
		return ""
	}
	var hosts []string
	for _, process := range processes {
		hosts = append(hosts, r.hosts[process])
	}
	slices.Sort(hosts)
	hosts = slices.Compact(hosts)
	if more := len(hosts) - namedHosts; more > 0 {
		hosts = append(hosts[:namedHosts], "and "+words.Plural(more, "more host"))
	}
	return " (on " + strings.Join(hosts, ", ") + ")"
}

// report says where a failure came from, and what every rank was doing.
func (r roster) report(origin int, remark string, outcomes []*outcome) (text string) {
	if origin != wholeTeam && r.hosts == nil {
		text = fmt.Sprintf(" (in process %d)", origin)
	} else if origin != wholeTeam {
		text = fmt.Sprintf(" (in process %d, on %s)", origin, r.hosts[origin])
	}
	text += remark
	if !slices.ContainsFunc(outcomes, func(o *outcome) bool { return len(o.Ranks) > 0 }) {
		return text
	}
	ids := make([]int, r.starts[len(outcomes)])
	for id := range ids {
		ids[id] = id
	}
	return text + diagnose.Report(r.name, ids, func(id int) *diagnose.RankState {
		process := r.starts.processOf(id)
		all := outcomes[process].Ranks
		switch {
		case len(all) == 0 && outcomes[process].Cause != nil:
			return &diagnose.RankState{Text: "had not begun"}
		case len(all) == 0 || all[id-r.starts[process]].Text == "":
			return nil
		}
		s := &all[id-r.starts[process]]
		return &diagnose.RankState{Text: s.Text, Relative: s.Relative, Suffix: s.Suffix, Stack: s.Stack, Early: s.Early, Wait: diagnose.Wait{Partners: s.Partners}}
	}, true)
}
