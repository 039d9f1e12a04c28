package diagnose

import "runtime"

// A Locator finds the user's line for every call of one rank. It allocates only
// when it meets an address for the first time. The zero value is ready.
type Locator struct {
	lines map[uintptr]string // by return address, and empty for code that is ours
}

// Caller returns the file and line of the innermost code that is not ours. The
// innermost skip frames of its caller's stack must be ours.
func (l *Locator) Caller(skip int) string {
	var pcs [4]uintptr // each frame takes time, and nearly every call is found in these
	for skip += 2; ; skip += len(pcs) {
		n := runtime.Callers(skip, pcs[:])
		for _, pc := range pcs[:n] {
			if line := l.lineOf(pc); line != "" {
				return line
			}
		}
		if n < len(pcs) {
			return "(no line)" // as for go c.Barrier()
		}
	}
}

func (l *Locator) lineOf(pc uintptr) string {
	line, known := l.lines[pc]
	if known {
		return line
	}
	frame, _ := runtime.CallersFrames([]uintptr{pc}).Next()
	if !isOurs(frame.Function) {
		line = lineOf(frame)
	}
	if l.lines == nil {
		l.lines = map[uintptr]string{}
	}
	l.lines[pc] = line
	return line
}
