package diagnose

import (
	"fmt"
	"path/filepath"
	"reflect"
	"runtime"
	"slices"
	"strings"
)

var module = strings.TrimSuffix(reflect.TypeFor[Wait]().PkgPath(), "internal/diagnose")

// ours has the name prefixes of the functions that are the library's or Go's, and not the user's.
var ours = []string{module + "ranks.", module + "internal/", module + "combine.", module + "combine/", "runtime.", "slices."}

// Caller returns the file and line of the innermost code that is not the library's. If
// that code was deferred and a panic is running it, it also says where the panic
// began, since unwinding the rank is about to replace it.
func Caller() string {
	site, _ := Callers()
	return site
}

// Callers returns what [Caller] does, and all the user's lines from that site out to the rank's function.
func Callers() (site string, stack []string) {
	frames, panicking, origin := runtime.CallersFrames(returnAddresses()), false, ""
	for more := true; more; {
		var frame runtime.Frame
		frame, more = frames.Next()
		switch name := frame.Function; {
		case stack != nil && strings.HasPrefix(name, module+"internal/team."):
			more = false // beyond this, only rank 0 has the lines that called Run
		case isOurs(name):
			panicking = panicking || stack != nil && name == "runtime.gopanic"
		default:
			stack = append(stack, lineOf(frame))
			if panicking && origin == "" {
				origin = ", deferred during a panic at " + lineOf(frame)
			}
		}
	}
	if stack == nil {
		return "", nil
	}
	return stack[0] + origin, stack
}

// returnAddresses returns the goroutine's whole stack. A truncated stack would end at different
// lines on ranks that are at different depths in our own code.
func returnAddresses() []uintptr {
	for room := 64; ; room *= 4 {
		pcs := make([]uintptr, room)
		if n := runtime.Callers(0, pcs); n < room {
			return pcs[:n]
		}
	}
}

func lineOf(frame runtime.Frame) string {
	return fmt.Sprintf("%s:%d", filepath.Base(frame.File), frame.Line)
}

func isOurs(function string) bool {
	return slices.ContainsFunc(ours, func(prefix string) bool { return strings.HasPrefix(function, prefix) })
}
