package ranks

import (
	"fmt"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/internal/mail"
	"github.com/lockstep/lockstep/internal/words"
)

// reportLines keeps a report to one screen, however many the ranks.
const reportLines = 16

// report says what each of these stopped ranks was doing, with like ranks on one
// line. With waits, it also says who they were waiting for.
func report(ranks []*rank, waits bool) string {
	type entry struct {
		texts [2]string // with peers as they are, and as offsets
		id    int
	}
	var entries []entry
	uses, absent := map[string]int{}, absences{}
	for _, r := range ranks {
		e := entry{[2]string{"returned", "returned"}, r.ID}
		if w := r.lastWords; w != nil {
			e.texts = [2]string{w.text, w.relative}
			for i := 0; waits && i < 2; i++ {
				e.texts[i] = absent.explain(w, e.texts[i], i == 1)
			}
		}
		if uses[e.texts[0]]++; e.texts[1] != e.texts[0] {
			uses[e.texts[1]]++
		}
		entries = append(entries, e)
	}
	slices.SortFunc(entries, func(a, b entry) int { return a.id - b.id })

	var texts []string
	ids := map[string][]int{}
	for _, e := range entries {
		text := e.texts[0]
		if e.texts[1] != "" && uses[e.texts[1]] > max(2, uses[text]) {
			text = e.texts[1]
		}
		if ids[text] == nil {
			texts = append(texts, text)
		}
		ids[text] = append(ids[text], e.id)
	}
	for i, text := range texts {
		texts[i] = words.Ranks(ids[text]) + ": " + text
	}
	return indent(texts)
}

// absences remembers who had not reached each meeting.
type absences map[meeting]absence

type absence struct {
	ids  []int
	text string
}

func (a absences) at(m meeting) absence {
	found, ok := a[m]
	if !ok {
		for rank, r := range m.ranks {
			if m.comms[rank].meet.Seq < m.seq {
				found.ids = append(found.ids, r.ID)
			}
		}
		slices.Sort(found.ids)
		found.text = words.Ranks(found.ids)
		a[m] = found
	}
	return found
}

// explain adds to a call's text what the rank was waiting for.
func (a absences) explain(w *lastWords, text string, relative bool) string {
	switch {
	case w.group != nil && w.seq == 0:
		return "had not arrived at " + text
	case w.group != nil && len(a.at(meeting{w.group, w.seq}).ids) > 0:
		return text + ", waiting for " + a.at(meeting{w.group, w.seq}).text
	case len(w.partners) > 0 && (!relative || w.relative == w.text):
		return text + ", waiting for " + words.Ranks(slices.Compact(slices.Sorted(slices.Values(w.partners))))
	}
	return text
}

// withAwaited returns the stuck ranks, and those that they wait for.
func withAwaited(all, stuck []*rank) []*rank {
	listed := make([]bool, len(all))
	list := func(ids ...int) {
		for _, id := range ids {
			listed[id] = true
		}
	}
	absent, groups := absences{}, map[*mail.Group]bool{}
	for _, r := range stuck {
		w := r.lastWords
		list(r.ID)
		list(w.partners...)
		if w.group != nil {
			absent.at(meeting{w.group, w.seq})
		}
		for _, g := range w.anyone {
			groups[g] = true
		}
	}
	for _, a := range absent {
		list(a.ids...)
	}
	for g := range groups {
		list(teamRanks(g)...)
	}
	return slices.DeleteFunc(slices.Clone(all), func(r *rank) bool { return !listed[r.ID] })
}

func indent(lines []string) string {
	if more := len(lines) - reportLines; more > 0 {
		lines = append(lines[:reportLines], fmt.Sprintf("and %s", words.Plural(more, "more line")))
	}
	return "\n  " + strings.Join(lines, "\n  ")
}
