package ranks

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/lockstep/lockstep/internal/comm"
)

// A Profile says where a team's time went. Pass a new one to [WithProfile].
type Profile struct {
	Ranks []RankProfile // by rank in the whole team
}

// A RankProfile is one rank's part of a [Profile].
type RankProfile struct {
	Elapsed time.Duration          // in the function given to Run
	Calls   map[string]CallProfile // by name, such as "Allreduce"
	Sites   map[string]CallProfile // the same calls by name and line, such as "WaitAll solver.go:35"
}

// A CallProfile sums one rank's calls of one kind, or those that one line makes. Of a
// halo it counts the bytes of the faces, edges and corners that go to neighbours, and of
// [AllreduceParts] those of all the rank's parts.
type CallProfile struct {
	Count   int64
	Bytes   int64         // in the rank's src, or its dst if it only receives
	Waiting time.Duration // for other ranks
	Working time.Duration // the rest of the time inside the call
}

func (p *CallProfile) add(q CallProfile) {
	*p = CallProfile{p.Count + q.Count, p.Bytes + q.Bytes, p.Waiting + q.Waiting, p.Working + q.Working}
}

// Total sums all the rank's calls.
func (p RankProfile) Total() (total CallProfile) {
	for _, call := range p.Calls {
		total.add(call)
	}
	return total
}

// Straggler returns the rank that the others wait for, which is the one that
// spent longest not waiting. It returns -1 if nothing has run.
func (p *Profile) Straggler() int {
	straggler, longest := -1, time.Duration(-1)
	for rank, r := range p.Ranks {
		if busy := r.Elapsed - r.Total().Waiting; busy > longest {
			straggler, longest = rank, busy
		}
	}
	return straggler
}

// String returns a table with a row for each rank, call and site, and a verdict.
func (p *Profile) String() string {
	straggler := p.Straggler()
	if straggler < 0 {
		return "nothing has run\n"
	}
	var out strings.Builder
	table := tabwriter.NewWriter(&out, 0, 0, 2, ' ', tabwriter.AlignRight)
	fmt.Fprintln(table, "rank\tcall\tcount\tbytes\twaiting ms\tworking ms\t  site")
	var othersWaited time.Duration
	for rank, r := range p.Ranks {
		r.writeCalls(table, rank)
		total := r.Total()
		fmt.Fprintf(table, "%d\t(own code)\t\t\t\t%.3f\t\n", rank, ms(r.Elapsed-total.Waiting-total.Working))
		if rank != straggler {
			othersWaited += total.Waiting / time.Duration(len(p.Ranks)-1)
		}
	}
	_ = table.Flush() // a strings.Builder does not fail
	if len(p.Ranks) > 1 {
		fmt.Fprintf(&out, "The others wait for rank %d: it waited %.3f ms, and they %.3f ms on average.\n",
			straggler, ms(p.Ranks[straggler].Total().Waiting), ms(othersWaited))
	}
	return out.String()
}

// writeCalls writes a row for each of a rank's sites, after one for their sum if a call has several.
func (p RankProfile) writeCalls(table io.Writer, rank int) {
	lines := map[string][]string{}
	for key := range p.Sites {
		name, line, _ := strings.Cut(key, " ")
		lines[name] = append(lines[name], line)
	}
	for _, name := range slices.Sorted(maps.Keys(p.Calls)) {
		write := func(c CallProfile, line string) {
			fmt.Fprintf(table, "%d\t%s\t%d\t%d\t%.3f\t%.3f\t  %s\n", rank, name, c.Count, c.Bytes, ms(c.Waiting), ms(c.Working), line)
		}
		if len(lines[name]) != 1 {
			write(p.Calls[name], "(all)")
		}
		slices.SortFunc(lines[name], compareLines)
		for _, line := range lines[name] {
			write(p.Sites[name+" "+line], line)
		}
	}
}

// compareLines puts a.go:9 before a.go:10, and that before b.go:1.
func compareLines(a, b string) int {
	file := func(line string) string { return strings.TrimRight(line, "0123456789") }
	return cmp.Or(cmp.Compare(file(a), file(b)), cmp.Compare(len(a), len(b)), cmp.Compare(a, b))
}

func ms(d time.Duration) float64 { return d.Seconds() * 1e3 }

// add adds the timings of one run, by rank.
func (p *Profile) add(run []comm.Timing) {
	for rank, timing := range run {
		if rank == len(p.Ranks) {
			p.Ranks = append(p.Ranks, RankProfile{})
		}
		sum := &p.Ranks[rank]
		sum.Elapsed += timing.Elapsed
		sum.Calls, sum.Sites = orEmpty(sum.Calls), orEmpty(sum.Sites)
		for _, site := range timing.Sites {
			call := CallProfile{site.Count, site.Bytes, site.Waiting, site.Working}
			addTo(sum.Calls, site.Kind.String(), call)
			addTo(sum.Sites, site.Kind.String()+" "+site.Line, call)
		}
	}
}

func orEmpty(sums map[string]CallProfile) map[string]CallProfile {
	if sums == nil {
		return map[string]CallProfile{}
	}
	return sums
}

func addTo(sums map[string]CallProfile, key string, call CallProfile) {
	call.add(sums[key])
	sums[key] = call
}
