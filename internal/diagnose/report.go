package diagnose

import (
	"slices"
	"strings"

	"github.com/lockstep/lockstep/internal/diagnose/words"
)

// A RankState is what a rank was doing when its run failed.
type RankState struct {
	Text     string // the call, its communicator and its site
	Relative string // Text with peers as offsets from the rank, so that a ring reads alike
	Site     string
	Stack    []string // the user's lines, from the site outwards
	Suffix   string   // goes after the text, and after any lines of the stack that the report names
	// Early says that the call is a collective, in which the rank had begun no rendezvous yet.
	Early bool
	Wait
}

// With these limits a report fits a screen, however many the ranks.
const (
	reportLines      = 16
	reportSyncPoints = 3
)

// Report says what each of these stopped ranks was doing, with ranks of equal text on one
// line. A rank with a nil state has returned. If withWaits is set, it also says who they
// were waiting for. Ranks that came to one site by different ways are told apart by the
// first lines that differ in their stacks. name words the ranks of a line.
func Report(name func(ids []int) string, ids []int, stateOf func(id int) *RankState, withWaits bool) string {
	ids = slices.Sorted(slices.Values(ids))
	texts := make([][2]string, len(ids)) // with peers as they are, and as offsets
	uses, absent := map[string]int{}, absences{}
	for i, state := range withForks(ids, stateOf) {
		plain, relative := "returned", "returned"
		if state != nil && withWaits {
			plain, relative = absent.explain(state, state.Text, false), absent.explain(state, state.Relative, true)
		} else if state != nil {
			plain, relative = state.Text, state.Relative
		}
		uses[plain]++
		if relative != plain {
			uses[relative]++
		}
		texts[i] = [2]string{plain, relative}
	}

	var lines []string
	sharers := map[string][]int{}
	for i, id := range ids {
		text := texts[i][0]
		if relative := texts[i][1]; relative != "" && uses[relative] > max(2, uses[text]) {
			text = relative
		}
		if sharers[text] == nil {
			lines = append(lines, text)
		}
		sharers[text] = append(sharers[text], id)
	}
	for i, text := range lines {
		lines[i] = name(sharers[text]) + ": " + text
	}
	return Indent(lines)
}

// withForks returns copies of the ranks' states, whose texts end with what sets their
// stacks apart, and then with their suffixes.
func withForks(ids []int, stateOf func(id int) *RankState) []*RankState {
	all := make([]*RankState, len(ids))
	stacks := callerTree{}
	for i, id := range ids {
		if state := stateOf(id); state != nil {
			all[i] = new(*state)
			stacks.add(state.Stack)
		}
	}
	for _, state := range all {
		if state != nil {
			end := stacks.forks(state.Stack) + state.Suffix
			state.Text += end
			if state.Relative != "" {
				state.Relative += end
			}
		}
	}
	return all
}

// absences caches who had not reached each sync point.
type absences map[SyncPoint]absence

type absence struct {
	ids  []int
	text string
}

func (a absences) at(point SyncPoint) absence {
	found, ok := a[point]
	if !ok {
		found.ids = point.absent(func(int) bool { return true })
		slices.Sort(found.ids)
		found.text = words.Ranks(found.ids)
		a[point] = found
	}
	return found
}

// explain adds to a call's text what the rank was waiting for.
func (a absences) explain(state *RankState, text string, relative bool) string {
	if state.Early {
		return "had not arrived at " + text
	}
	var awaited []string
	for _, point := range state.SyncPoints[:min(len(state.SyncPoints), reportSyncPoints)] {
		if absent := a.at(point); len(absent.ids) > 0 && !slices.Contains(awaited, absent.text) {
			awaited = append(awaited, absent.text)
		}
	}
	if len(state.Partners) > 0 && (!relative || state.Relative == state.Text) {
		awaited = append(awaited, words.Ranks(slices.Compact(slices.Sorted(slices.Values(state.Partners)))))
	}
	if len(awaited) == 0 {
		return text
	}
	return text + ", waiting for " + strings.Join(slices.Compact(awaited), " and ")
}

// WithAwaited returns the stuck ranks of a team of this size, and those that they wait for.
func WithAwaited(size int, stuck []int, stateOf func(id int) *RankState) (ids []int) {
	ids = append(make([]int, 0, size), stuck...)
	// Many ranks may wait for one sync point or group, which must be listed only once to keep this linear.
	absent, groups := absences{}, map[Group]bool{}
	for _, id := range stuck {
		state := stateOf(id)
		ids = append(ids, state.Partners...)
		for _, point := range state.SyncPoints {
			absent.at(point)
		}
		for _, g := range state.Anyone {
			groups[g] = true
		}
	}
	for _, a := range absent {
		ids = append(ids, a.ids...)
	}
	for g := range groups {
		ids = append(ids, g.TeamRanks()...)
	}
	slices.Sort(ids)
	return slices.Compact(ids)
}

// Indent formats lines as the body of a report.
func Indent(lines []string) string {
	if more := len(lines) - reportLines; more > 0 {
		lines = append(lines[:reportLines], "and "+words.Plural(more, "more line"))
	}
	return "\n  " + strings.Join(lines, "\n  ")
}
