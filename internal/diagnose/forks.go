package diagnose

import "strings"

// This file tells apart ranks that have come to one line by different ways, as through a wrapper.

// reportForks is the most of a rank's callers that a report names.
const reportForks = 3

// A callerTree is a trie of stacks, from their innermost lines outwards. The key "" marks
// where a stack ends.
type callerTree map[string]callerTree

func (t callerTree) add(stack []string) {
	for _, line := range stack {
		if t[line] == nil {
			t[line] = callerTree{}
		}
		t = t[line]
	}
	t[""] = nil
}

// forks names the lines at which a stack, which has been added, branches off from others.
func (t callerTree) forks(stack []string) string {
	var lines []string
	for i, line := range stack {
		if i > 0 && len(lines) < reportForks && len(t) > 1 {
			lines = append(lines, line)
		}
		t = t[line]
	}
	if len(lines) == 0 {
		return ""
	}
	return ", reached from " + strings.Join(lines, " from ")
}
