// Package source finds the steps of the library's protocols, and ties them to the
// models in proof/*.pml. Both go by tags, which are comments at the ends of lines, so
// a function, a file or a package may be renamed or moved with no change here.
//
// # Tags
//
//	func (g *Guard) Enter() { // steps: guard
//	func (w *Waiter) Thaw() { w.gate.Unlock() } // steps: guard; step: deadlock.open-gate
//	b.mu.Lock() // step: lock
//	wait.Fence() // step: list.fence; any other comment comes last
//
// "steps: KIND" goes on the declaration of a function, or of a field that holds one.
// Every call of it is then a step of that [Kind], also through an interface.
// "steps: none" on a package clause leaves out a package that only tests use.
//
// "step: KIND" makes a step of the one call on its line. It is for the functions of
// sync and sync/atomic, whose declarations we cannot tag, so a new store or lock in a
// protocol needs a tag of its own.
//
// "step: a.name" names a line that a model stands for. No two lines have one name,
// and its first part hints at the model. A call of sync or sync/atomic on such a line
// is a step too.
//
// A panic that a condition may avoid is a check, and needs no tag.
//
// # Ties
//
// A model's header lists the names that it stands for, each with the faults under
// which the model lacks that line:
//
//	Steps: list.progress=NO_PROGRESS list.fence=NO_FENCE
//
// Proof/mutate removes each step in turn, and counts such a fault as noticing it. Names
// in one list that are in one function must be in the code's order.
//
// This package's tests fail if a model names a tag that is lost, if no model names a
// tag, if a fence has no fault, or if nothing calls a tagged function. Tags of a kind
// have no names, so the tests count them. They cannot tell that a tagged line has
// changed its meaning: whoever changes one must read its model.
package source
