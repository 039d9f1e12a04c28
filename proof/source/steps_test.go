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

// tree writes the files into a new folder, which it returns.
func tree(t *testing.T, files map[string]string) string {
	root := t.TempDir()
	for name, text := range files {
		path := filepath.Join(root, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return root
}

// A comment on a line says which steps it has.
const annotated = `package p

func (b *Box[T]) all() {
	wait.Fence() // fence statement
	defer b.guard.Exit() // guard statement
	if b.Flush(); b.flag.Load() { // wake-up header, atomic fixed
		panic("guarded") // check statement
	}
	lent := b.guard.Drop() // guard condition
	_ = table.Flush() // wake-up fixed
	b.flag.Set(1) // atomic STORE
	atomic.StoreUint32(&word, 0) // atomic STORE
	b.count.Add(1) // atomic fixed
	needLen[T]("dst") // check statement
	needle()
	b.Settle()
	n.watchers.Join(w) // wake-up statement
	strings.Join(words, "")
	mine.Agree(theirs) // check statement
	go func() {
		b.meet.Sync() // rendezvous statement
		panic("always")
	}()
	panic("unless it has returned") // check statement
}
`

func TestTheRulesOfMailApplyOnlyThere(t *testing.T) {
	for path, want := range map[string]int{"internal/mail/p.go": 3, "internal/engine/p.go": 0} {
		file, err := source.Read(tree(t, map[string]string{path: "package p\nfunc f() { b.mu.Lock(); b.collect(); l.alert() }"}), path)
		if err != nil {
			t.Fatal(err)
		}
		if len(file.Steps) != want {
			t.Errorf("%s has the steps %v, want %d", path, file.Steps, want)
		}
	}
}

func TestStepsAreFoundByRule(t *testing.T) {
	forms := map[source.Form]string{source.Fixed: "fixed", source.Statement: "statement", source.Header: "header", source.Condition: "condition"}
	for path, store := range map[string]string{"internal/mail/p.go": "statement", "internal/team/rank.go": "statement", "internal/team/seat.go": "fixed"} {
		var got, want []string
		for i, line := range strings.Split(strings.ReplaceAll(annotated, "STORE", store), "\n") {
			if _, steps, ok := strings.Cut(line, "// "); ok {
				for step := range strings.SplitSeq(steps, ", ") {
					want = append(want, fmt.Sprintf("%d Box.all %s", i+1, step))
				}
			}
		}
		file, err := source.Read(tree(t, map[string]string{path: annotated}), path)
		if err != nil {
			t.Fatal(err)
		}
		for _, s := range file.Steps {
			got = append(got, fmt.Sprintf("%d %s %s %s", s.Line, s.Function, s.Kind, forms[s.Form]))
		}
		if !slices.Equal(got, want) {
			t.Errorf("%s:\n got %q\nwant %q", path, got, want)
		}
	}
}
