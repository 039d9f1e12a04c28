package source_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/lockstep/lockstep/proof/source"
)

// What follows "want" on a line is the steps that it has.
const calls = `package ranks

import (
	"sync"
	"sync/atomic"

	"toy/internal/wait"
)

type dropper interface{ Drop() bool }

type stranger struct{}

func (stranger) Drop() bool { return false }

type box[T any] struct {
	wait.Guard
	fail  func() // steps: check
	mu    sync.Mutex
	bell  sync.Cond
	count atomic.Int64
}

func need[T any](then func()) { // steps: check
	then()
}

func (b *box[T]) all(d dropper) {
	b.count.Store(1) // step: toy.store; want atomic statement
	wait.Fence() // step: toy.fence; want fence statement
	b.count.Store(2)
	b.mu.Lock() // step: toy.lock; want lock statement
	b.bell.Signal() // step: toy.ring; want wake-up statement
	b.count.Add(1) // step: handover; want handover statement
	defer b.Drop() // want guard statement
	if b.fail(); d.Drop() { // want check header, guard condition
		panic("guarded") // want check statement
	}
	stranger{}.Drop()
	need[T](nil) // want check statement
	go func() {
		panic("always")
	}()
	panic("unless it has returned") // want check statement
}
`

const primitives = `package wait

type Guard struct{}

func Fence() {} // steps: fence
func (*Guard) Drop() bool { return true } // steps: guard
`

const model = `/* A model.
 *
 * Faults: NO_STORE NO_FENCE
 * Faults: NO_LOCK LATE_LOCK
 *
 * Steps: toy.store=NO_STORE
 *   toy.fence=NO_FENCE
 * Steps: toy.lock=NO_LOCK,LATE_LOCK toy.ring toy.elsewhere
 */
#if NO_STORE || NO_FENCE || NO_LOCK || LATE_LOCK
#endif
`

var toy = map[string]string{
	"go.mod":                    "module toy\n\ngo 1.26\n",
	"ranks/calls.go":            calls,
	"internal/wait/wait.go":     primitives,
	"internal/wait/other.go":    "//go:build never\n\npackage wait\n\nvar n = 0 // step: toy.elsewhere\n",
	"internal/oracle/oracle.go": "package oracle // steps: none\n\nfunc F(b bool) { if b { panic(0) } }\n",
	"proof/toy.pml":             model,
}

// readToy reads the toy, after replacing each old string in its paths and texts by the next.
func readToy(t *testing.T, oldNew ...string) (*source.Library, error) {
	root, change := t.TempDir(), strings.NewReplacer(oldNew...).Replace
	for name, text := range toy {
		path := filepath.Join(root, change(name))
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(change(text)), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return source.Read(t.Context(), root)
}

func TestStepsAreFoundWhateverTheNamesAndPaths(t *testing.T) {
	var want []string
	for i, line := range strings.Split(calls, "\n") {
		if _, steps, ok := strings.Cut(line, " want "); ok {
			for step := range strings.SplitSeq(steps, ", ") {
				want = append(want, fmt.Sprintf("%d %s", i+1, step))
			}
		}
	}
	forms := map[source.Form]string{source.Statement: "statement", source.Header: "header", source.Condition: "condition"}
	renames := []string{"wait", "park", "ranks/calls", "ranks/comm/moved", "Fence", "Barrier", "Drop", "Shed", "need", "insist", "fail", "stop", "all(", "each("}
	for _, changes := range [][]string{nil, renames} {
		lib, err := readToy(t, changes...)
		if err != nil {
			t.Fatal(err)
		}
		var got []string
		for _, s := range lib.Steps {
			got = append(got, fmt.Sprintf("%d %s %s", s.Line, s.Kind, forms[s.Form]))
		}
		if !slices.Equal(got, want) {
			t.Errorf("after the changes %q:\n got %q\nwant %q", changes, got, want)
		}
	}
}
