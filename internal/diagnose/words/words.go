// Package words phrases counts and lists for errors and reports.
package words

import (
	"fmt"
	"strings"
)

// mostSpans keeps a list to one line, however many the ranks.
const mostSpans = 6

// Errorf returns an error of this kind, with details that may wrap another.
func Errorf(kind error, format string, args ...any) error {
	return fmt.Errorf("%w: %w", kind, fmt.Errorf(format, args...))
}

// Plural counts a noun, as in "1 rank" and "3 ranks".
func Plural(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// Ranks names ranks, as in "rank 3" and "ranks 0-62".
func Ranks(ids []int) string {
	if len(ids) == 1 {
		return fmt.Sprint("rank ", ids[0])
	}
	return "ranks " + Spans(ids)
}

// Spans writes numbers briefly, as in "0-62, 64, 70-90 by 2".
func Spans(ids []int) string {
	var parts []string
	for len(ids) > 0 && len(parts) < mostSpans {
		n := 1
		for n < len(ids) && ids[n]-ids[n-1] == ids[1]-ids[0] {
			n++
		}
		switch {
		case n > 1 && ids[1] == ids[0]+1:
			parts = append(parts, fmt.Sprintf("%d-%d", ids[0], ids[n-1]))
		case n > 3:
			parts = append(parts, fmt.Sprintf("%d-%d by %d", ids[0], ids[n-1], ids[1]-ids[0]))
		default:
			parts, n = append(parts, fmt.Sprint(ids[0])), 1
		}
		ids = ids[n:]
	}
	if len(ids) > 0 {
		parts = append(parts, fmt.Sprintf("and %d more", len(ids)))
	}
	return strings.Join(parts, ", ")
}
