// Package peers is the module of everything that races lockstep against other
// software, or checks it against a real MPI. It is separate so that those
// dependencies stay out of users' builds.
package peers
