package diagnose

import (
	"fmt"
	"path/filepath"
	"reflect"
	"runtime"
	"slices"
	"strings"
)

// ours has the prefixes of the functions that are not the user's.
var ours = func() []string {
	module := strings.TrimSuffix(reflect.TypeFor[Wait]().PkgPath(), "internal/diagnose")
	return []string{module + "ranks.", module + "internal/", module + "combine.", module + "combine/", "runtime.", "slices."}
}()

// Caller returns the file and line of the innermost code that is not ours. If
// that was deferred and a panic is running it, it also says where the panic
// began, since unwinding the rank is about to replace it.
func Caller() (site string) {
	var pcs [64]uintptr
	frames, panicking := runtime.CallersFrames(pcs[:runtime.Callers(2, pcs[:])]), false
	for more := true; more; {
		var frame runtime.Frame
		frame, more = frames.Next()
		name, place := frame.Function, fmt.Sprintf("%s:%d", filepath.Base(frame.File), frame.Line)
		switch {
		case isOurs(name):
			panicking = panicking || site != "" && name == "runtime.gopanic"
		case site == "":
			site = place
		case panicking:
			return site + ", deferred during a panic at " + place
		}
	}
	return site
}

func isOurs(function string) bool {
	return slices.ContainsFunc(ours, func(prefix string) bool { return strings.HasPrefix(function, prefix) })
}
