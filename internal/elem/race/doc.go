// Package race shows the race detector what it cannot see for itself: what assembly
// touches, and which of a caller's buffers belong to a pending request.
package race
