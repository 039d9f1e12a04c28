package main

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/bench/peers/stats"
)

const (
	largeGroup = 90   // cases, beyond which only the worst are printed
	worstShown = 10   // cases
	long       = 1000 // elements, beyond which a call's fixed cost should not show
)

// report prints a group as a Markdown table, and then its geometric mean and worst case over each rival.
func report(out io.Writer, g group, results []result, all bool) {
	var rivals []string
	for _, r := range results {
		for _, rival := range r.rivals {
			rivals = appendNew(rivals, rival)
		}
	}
	fmt.Fprintf(out, "\n## %s\n\n%s\n\n", g.name, g.about)
	shown := results
	if len(results) > largeGroup && !all {
		shown = worstFirst(results, rivals[0])[:worstShown]
		fmt.Fprintf(out, "The worst %d of %d cases:\n\n", worstShown, len(results))
	}
	fmt.Fprintf(out, "| Case | ns | %s |\n|---|---|%s\n", strings.Join(rivals, " | "), strings.Repeat("---|", len(rivals)))
	for _, r := range shown {
		fmt.Fprintf(out, "| %s | %.1f |", strings.TrimSpace(r.name+" "+r.remark), r.nanoseconds)
		for _, rival := range rivals {
			if speedUp, raced := r.speedUp[rival]; raced {
				fmt.Fprintf(out, " %.2f |", speedUp)
			} else {
				fmt.Fprint(out, " – |")
			}
		}
		fmt.Fprintln(out)
	}
	fmt.Fprintln(out)
	for _, rival := range rivals {
		sumUp(out, worstFirst(results, rival), rival)
	}
}

// worstFirst sorts the races that a rival ran.
func worstFirst(results []result, rival string) []result {
	raced := slices.DeleteFunc(slices.Clone(results), func(r result) bool { return !slices.Contains(r.rivals, rival) })
	slices.SortFunc(raced, func(a, b result) int { return cmp.Compare(a.speedUp[rival], b.speedUp[rival]) })
	return raced
}

func sumUp(out io.Writer, sorted []result, rival string) {
	var ratios []float64
	for _, r := range sorted {
		ratios = append(ratios, r.speedUp[rival])
	}
	fmt.Fprintf(out, "- Over %s: geometric mean %.2f×, worst %.2f× (%s)", rival, stats.Geomean(ratios), ratios[0], sorted[0].name)
	if i := slices.IndexFunc(sorted, func(r result) bool { return r.elements >= long }); i > 0 {
		fmt.Fprintf(out, ", and from %d elements %.2f× (%s)", long, ratios[i], sorted[i].name)
	}
	fmt.Fprintln(out, ".")
}
