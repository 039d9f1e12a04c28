// Package frames reads the return addresses on the caller's stack. A profile reads them in
// every call, and runtime.Callers takes ten times as long as a short call does.
package frames
