package wait

import "time"

var epoch = time.Now()

// Now reads the monotonic clock. In a testing/synctest bubble it reads the
// bubble's, which stands still for as long as any goroutine runs.
func Now() time.Duration { return time.Since(epoch) }

// Clock is Now, and also reports whether the caller is in such a bubble. Only
// there does a time have no monotonic reading for Round to strip.
func Clock() (now time.Duration, bubbled bool) {
	t := time.Now()
	return t.Sub(epoch), t == t.Round(0) //nolint:staticcheck // Equal would ignore that reading
}
