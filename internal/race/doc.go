// Package race shows the race detector what assembly touches, which it cannot
// see for itself.
package race
