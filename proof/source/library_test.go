package source_test

import (
	"testing"

	"github.com/lockstep/lockstep/proof/source"
)

// tagsOfKind is how many tags the library has of each kind. No model names these, so
// only the count shows that one is lost, and with it all the steps that it made.
var tagsOfKind = map[source.Kind]int{
	source.Fence:      2,
	source.Guard:      16,
	source.WakeUp:     18,
	source.Rendezvous: 3,
	source.Lock:       3,
	source.Handover:   15,
	source.Atomic:     15,
	source.Check:      46,
}

func TestTheLibraryHasItsTags(t *testing.T) {
	lib, err := source.Read(t.Context(), "../..")
	if err != nil {
		t.Fatal(err)
	}
	got := map[source.Kind]int{}
	for _, tag := range lib.Tags {
		got[tag.Kind]++
	}
	for kind, want := range tagsOfKind {
		if got[kind] != want {
			t.Errorf("%d tags have the kind %s, not %d. See git diff -G'steps?: %[2]s', "+
				"and correct tagsOfKind only if you meant to add or delete one", got[kind], kind, want)
		}
	}
}
