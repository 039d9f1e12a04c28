// Package measure lets package bench confine a profile to the steps that it times,
// by a way that package ranks does not export.
package measure

// A Comm is a *ranks.Comm, which this package cannot name.
type Comm interface{ Rank() int }

// Only calls steps on c's rank, and makes them all that the rank's profile has of
// this run. Package ranks sets it as it is initialised.
var Only func(c Comm, steps func())
