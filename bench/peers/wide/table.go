package main

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"

	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/plotutil"
	"gonum.org/v1/plot/vg"

	"github.com/lockstep/lockstep/bench/peers/harness"
	"github.com/lockstep/lockstep/bench/peers/stats"
)

// We lose a case under the first speed-up, and badly under the second.
const loss, badLoss = 0.9, 0.7

// A score is one case at one distance.
type score struct {
	job
	*standing
	rival string  // a contestant, or a kind
	ratio float64 // our speed-up over it
}

// scores returns those of all cases at these distances, the worst first.
func scores(rival string, all ...*standing) (list []score) {
	for _, s := range all {
		for _, j := range s.Jobs {
			list = append(list, score{j, s, rival, s.SpeedUp(j, rival)})
		}
	}
	slices.SortStableFunc(list, func(a, b score) int { return cmp.Compare(a.ratio, b.ratio) })
	return list
}

func where(list []score, keep func(score) bool) []score {
	return slices.DeleteFunc(slices.Clone(list), func(s score) bool { return !keep(s) })
}

// counted returns the scores that make the figures, of one group or of "" for all.
func counted(list []score, group string) []score {
	return where(list, func(s score) bool { return s.apart() == "" && (group == "" || s.call().group == group) })
}

// roundsUnder returns in how many rounds the speed-up was under a bound.
func (s score) roundsUnder(bound float64) (n int) {
	for _, r := range s.Rounds[s.job] {
		n += harness.Bit(r.Times[s.rival] < bound*r.Times[harness.Ours])
	}
	return n
}

// under reports whether the speed-up is under a bound, and that has repeated.
func (s score) under(bound float64) bool { return s.ratio < bound && s.roundsUnder(bound) > 1 }

func (s score) time(who string) string { return harness.Microseconds(s.Median(s.job, who, "")) }

func geomean(list []score, rival string) float64 {
	var ratios []float64
	for _, s := range list {
		ratios = append(ratios, s.SpeedUp(s.job, rival))
	}
	return stats.Geomean(ratios)
}

// A table sets the field's results out. The rival is the fastest MPI or, with none, the first variant of ours.
type table struct {
	rival          string
	mpis, variants []string
}

func (f *field) table() (t table) {
	for _, c := range f.Contestants[1:] {
		if c.Kind == harness.MPI {
			t.rival, t.mpis = harness.MPI, append(t.mpis, c.Name)
		} else if t.rival == "" {
			t.rival = c.Name
		} else {
			t.variants = append(t.variants, c.Name)
		}
	}
	t.rival = cmp.Or(t.rival, harness.Ours)
	return t
}

func (f *field) rivals() contest {
	t := f.table()
	return contest{
		name: "wide", prepare: f.check, report: t.write,
		loses: func(s *standing, j job) bool { return j.apart() == "" && s.SpeedUp(j, t.rival) < loss },
		plot: func(s *standing, path string) error {
			if t.rival != harness.MPI {
				return nil
			}
			return plot(s, f.Machine(), path)
		},
	}
}

func (t table) write(out io.Writer, all []*standing, top int) {
	for _, s := range all {
		t.summarise(out, s.Heading(), "Group", byGroup(scores(t.rival, s)))
	}
	t.listAll(out, scores(t.rival, all...), top)
}

// listAll lists the worst of the cases that count, and of each kind that is apart.
func (t table) listAll(out io.Writer, list []score, top int) {
	t.list(out, "The worst first", counted(list, ""), top)
	if len(list) > top {
		top = (top + 4) / 5
	}
	for _, kind := range []string{runsAhead, userOp, lateRank, onlyLoop} {
		t.list(out, "Apart, and in no figure. "+kind, where(list, func(s score) bool { return s.apart() == kind }), top)
	}
}

// A class is the scores of one line of a summary, the worst first.
type class struct {
	name   string
	scores []score
}

func byGroup(all []score) (classes []class) {
	for _, group := range append([]string{""}, groups...) {
		classes = append(classes, class{cmp.Or(group, "all"), counted(all, group)})
	}
	return classes
}

// summarise writes a line for each class, under a heading. by is the title of the first column.
func (t table) summarise(out io.Writer, heading, by string, classes []class) {
	var lines [][]string
	for _, c := range classes {
		list := c.scores
		if len(list) == 0 {
			continue
		}
		lost := len(where(list, func(s score) bool { return s.under(loss) }))
		line := []string{
			c.name, fmt.Sprint(len(list)), fmt.Sprintf("%.2f×", geomean(list, t.rival)),
			fmt.Sprintf("%d (%.0f%%)", lost, 100*float64(lost)/float64(len(list))),
			fmt.Sprint(len(where(list, func(s score) bool { return s.under(badLoss) }))),
			fmt.Sprint(len(where(list, func(s score) bool { return s.ratio < loss })) - lost), fmt.Sprintf("%.2f×", list[0].ratio),
		}
		for _, v := range t.variants {
			line = append(line, fmt.Sprintf("%.2f×", geomean(list, v)))
		}
		lines = append(lines, line)
	}
	header := []string{by, "Cases", "Mean over " + t.rivalName(), fmt.Sprint("Under ", loss), fmt.Sprint("Under ", badLoss), "Lost only once", "Worst"}
	for _, v := range t.variants {
		header = append(header, "Mean over "+v)
	}
	writeTable(out, heading, header, lines)
}

func (t table) rivalName() string { return strings.Replace(t.rival, harness.MPI, "best MPI", 1) }

func (t table) list(out io.Writer, title string, list []score, top int) {
	header := []string{"Speed-up", "Ours, µs", t.rivalName() + ", µs", "Cores", "Rounds lost"}
	for _, v := range t.variants {
		header = append(header, "Over "+v)
	}
	var lines [][]string
	for _, s := range list[:min(top, len(list))] {
		line := []string{
			fmt.Sprintf("%.2f", s.ratio), s.time(harness.Ours), strings.TrimSpace(s.time(t.rival) + " " + t.fastestMPI(s)),
			s.Distance, fmt.Sprintf("%d of %d", s.roundsUnder(loss), len(s.Rounds[s.job])),
		}
		for _, v := range t.variants {
			line = append(line, fmt.Sprintf("%.2f (%s µs)", s.SpeedUp(s.job, v), s.time(v)))
		}
		lines = append(lines, append(line, s.String()))
	}
	writeTable(out, listHeading(title, len(lines), len(list)), append(header, "Case"), lines)
}

func listHeading(title string, shown, all int) string {
	if shown < all {
		title += fmt.Sprintf(" (%d of %d)", shown, all)
	}
	return "\n### " + title + "\n\n"
}

func (t table) fastestMPI(s score) (name string) {
	for _, mpi := range t.mpis {
		if ns := s.Median(s.job, mpi, ""); ns > 0 && (name == "" || ns < s.Median(s.job, name, "")) {
			name = mpi
		}
	}
	return name
}

// writeTable writes Markdown whose columns line up, or nothing if there are no lines.
func writeTable(out io.Writer, heading string, header []string, lines [][]string) {
	if len(lines) == 0 {
		return
	}
	fmt.Fprint(out, heading)
	aligned := tabwriter.NewWriter(out, 0, 0, 1, ' ', 0)
	for _, line := range append([][]string{header, slices.Repeat([]string{"---"}, len(header))}, lines...) {
		fmt.Fprintf(aligned, "| %s |\n", strings.Join(line, "\t| "))
	}
	_ = aligned.Flush()
}

// plot draws a mark for each case that counts.
func plot(at *standing, machine, path string) error {
	all := counted(scores(harness.MPI, at), "")
	if len(all) == 0 {
		return nil
	}
	p := harness.NewSpeedUpPlot(fmt.Sprintf("%s, cores %s", machine, at.Distance), "bytes in a block, a message or a face",
		[]int{8, 64, 1 << 10, 16 << 10, 256 << 10, 4 << 20}, []float64{0.125, 0.25, 0.5, 1, 2, 4, 8, 16, 32})
	for i, group := range groups {
		var points plotter.XYs
		list := counted(all, group)
		for _, s := range list {
			points = append(points, plotter.XY{X: float64(max(leastBytes, s.number("bytes"))), Y: s.ratio})
		}
		marks, err := plotter.NewScatter(points)
		if err != nil {
			return err
		}
		if marks.Color, marks.Shape, marks.Radius = harness.Palette[i], plotutil.Shape(i), vg.Points(3); len(list) > 0 {
			p.Add(marks)
			p.Legend.Add(fmt.Sprintf("%s: %.2f×", group, geomean(list, harness.MPI)), marks)
		}
	}
	p.Legend.XOffs = 13.5 * vg.Centimeter
	p.X.Min, p.X.Max = leastBytes*0.8, max(p.X.Max, mostBytes)*1.25
	p.Y.Min, p.Y.Max = min(p.Y.Min, 0.5)*0.9, max(p.Y.Max, 8)*1.1
	return harness.Save(p, path)
}
