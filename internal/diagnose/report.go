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
// line. A rank with a nil state has returned. With waits, it also says who they
// were waiting for. Ranks that came to one site by different ways are told apart by the
// first lines that differ in their stacks. name words the ranks of a line.
func Report(name func(ids []int) string, ids []int, stateOf func(id int) *RankState, waits bool) string {
	ids = slices.Sorted(slices.Values(ids))
	texts := make([][2]string, len(ids)) // with peers as they are, and as offsets
	uses, absent := map[string]int{}, absences{}
	for i, w := range withForks(ids, stateOf) {
		plain, relative := "returned", "returned"
		if w != nil && waits {
			plain, relative = absent.explain(w, w.Text, false), absent.explain(w, w.Relative, true)
		} else if w != nil {
			plain, relative = w.Text, w.Relative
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
		if w := stateOf(id); w != nil {
			all[i] = new(*w)
			stacks.add(w.Stack)
		}
	}
	for _, w := range all {
		if w != nil {
			end := stacks.forks(w.Stack) + w.Suffix
			w.Text += end
			if w.Relative != "" {
				w.Relative += end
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

func (a absences) at(m SyncPoint) absence {
	found, ok := a[m]
	if !ok {
		found.ids = m.absent(func(int) bool { return true })
		slices.Sort(found.ids)
		found.text = words.Ranks(found.ids)
		a[m] = found
	}
	return found
}

// explain adds to a call's text what the rank was waiting for.
func (a absences) explain(w *RankState, text string, relative bool) string {
	if w.Early {
		return "had not arrived at " + text
	}
	var awaited []string
	for _, m := range w.SyncPoints[:min(len(w.SyncPoints), reportSyncPoints)] {
		if absent := a.at(m); len(absent.ids) > 0 && !slices.Contains(awaited, absent.text) {
			awaited = append(awaited, absent.text)
		}
	}
	if len(w.Partners) > 0 && (!relative || w.Relative == w.Text) {
		awaited = append(awaited, words.Ranks(slices.Compact(slices.Sorted(slices.Values(w.Partners)))))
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
		w := stateOf(id)
		ids = append(ids, w.Partners...)
		for _, m := range w.SyncPoints {
			absent.at(m)
		}
		for _, g := range w.Anyone {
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
