package diagnose

import "strings"

// This file tells apart ranks that have come to one line by different ways, as through a wrapper.

// reportForks is the most of a rank's callers that a report names.
const reportForks = 3

// A callerTree joins stacks from their innermost lines outwards, for as long as they are the same.
type callerTree struct {
	callers map[string]*callerTree
	ends    bool // some stack has no more lines
}

func (t *callerTree) add(stack []string) {
	for _, line := range stack {
		if t.callers == nil {
			t.callers = map[string]*callerTree{}
		}
		if t.callers[line] == nil {
			t.callers[line] = new(callerTree)
		}
		t = t.callers[line]
	}
	t.ends = true
}

// forks names the lines of a stack that has been added at which others, the same until then, part from it.
func (t *callerTree) forks(stack []string) string {
	var lines []string
	for i, line := range stack {
		if i > 0 && len(lines) < reportForks && (len(t.callers) > 1 || t.ends) {
			lines = append(lines, line)
		}
		t = t.callers[line]
	}
	if len(lines) == 0 {
		return ""
	}
	return ", reached from " + strings.Join(lines, " from ")
}
