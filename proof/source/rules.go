// Package source reads the library as the proofs see it: the steps of its
// protocols, and the ties by which the models in proof/*.pml quote them.
package source

import (
	"regexp"
	"slices"
	"strings"
)

// A Kind says what a step is for.
type Kind string

// The kinds of step. All but Check are parts of a protocol.
const (
	Fence      Kind = "fence"
	Guard      Kind = "guard"
	WakeUp     Kind = "wake-up"
	Rendezvous Kind = "rendezvous"
	Lock       Kind = "lock"
	Handover   Kind = "handover" // of a message, or of the memory that carried it
	Atomic     Kind = "atomic"
	Check      Kind = "check"
)

// A removal says when the library still compiles, and means something, without a call.
type removal int

const (
	never         removal = iota
	asStatement           // when the call is a whole statement
	asCondition           // also where its result is used, which is then false
	whenProtocol          // as a statement, in the protocolFiles
	whenSometimes         // as a statement that a condition may have avoided
)

// A rule finds steps by the name of the function that they call, so that they
// are still found when they move. A name that is too common for that is given with
// the name before it, as in watchers.Join.
type rule struct {
	kind    Kind
	names   *regexp.Regexp
	removal removal
}

// rulesFor returns those that apply in a file.
func rulesFor(path string) []rule {
	if strings.HasPrefix(path, "internal/mail/") {
		return mailRules
	}
	return rules
}

var rules = []rule{
	{Fence, whole(`Fence`), asStatement},
	{Guard, whole(`Enter|Exit|[dD]rain|Check|Thaw|Raise`), asStatement},
	{Guard, whole(`Drop|Freeze`), asCondition},
	{WakeUp, whole(`Wake|WakeAll|wakeReaders|Interrupt|Broadcast|Flush|Suspect|[sS]ummon|[rR]ouse|ring|endNap`), asStatement},
	{WakeUp, whole(`(sleepers|watchers)\.Join|l\.(add|empty)`), asStatement}, // of a wait.List
	{Rendezvous, whole(`Sync|Meet|EndPhase|AwaitPhase`), asStatement},
	{Atomic, whole(`Set|Store` + width), whenProtocol}, // the body of the fence is one
	{Atomic, whole(`(Load|Add|Swap|CompareAndSwap)` + width), never},
	{Check, whole(`([nN]eed|[rR]eject|[aA]dmit)([A-Z]\w*)?|Agree`), asStatement},
	{Check, whole(`panic`), whenSometimes},
}

// mailRules adds names that mean something else in other packages. The first rule
// that names a call decides.
var mailRules = slices.Concat([]rule{
	{WakeUp, whole(`alert|announce`), asStatement},
	{Lock, whole(`Lock|[uU]nlock`), asStatement},
	{Handover, whole(`press|matchForReceiver|(match|collect)UnderLock|collect|progress`), asStatement},
	{Handover, whole(`pass|release|repay|byOthers\.Add|offer|close`), asStatement},
	{Check, whole(`refuse|Fail`), asStatement},
}, rules)

// width ends the names of the functions of sync/atomic, though not of its methods.
const width = `((Int|Uint)(32|64)|Uintptr|Pointer)?`

// In the protocolFiles a store tells another rank something that it must know.
var protocolFiles = whole(`internal/((abort|wait|meet|mail|engine)/.*|team/(rank|fail)\.go)`)

func whole(pattern string) *regexp.Regexp { return regexp.MustCompile(`^(` + pattern + `)$`) }
