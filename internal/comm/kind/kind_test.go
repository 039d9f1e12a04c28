package kind

import (
	"strings"
	"testing"
)

// What a kind is depends on its place in the list, so a new one can be put in the wrong group.
func TestEachKindStandsInItsGroup(t *testing.T) {
	for k := range Tile + 1 {
		if want := k.Collective() && strings.HasPrefix(k.String(), "I"); k.Started() != want {
			t.Errorf("%v: Started() is %t, but its name says %t", k, k.Started(), want)
		}
		if want := strings.HasSuffix(k.String(), "v"); want && k.Collective() && k < Gatherv {
			t.Errorf("%v stands among the calls whose lengths must agree", k)
		}
	}
}
