package ranks

import (
	"strings"
	"testing"
)

// What a kind is depends on its place in the list, so a new one can be put in the wrong group.
func TestEachKindStandsInItsGroup(t *testing.T) {
	for k := range kinds {
		row := kindTable[k]
		if row.name == "" {
			t.Errorf("kind %d has no row in kindTable", k)
		}
		if want := k.collective() && strings.HasPrefix(row.name, "I"); k.started() != want {
			t.Errorf("%v: started() is %t, but its name says %t", k, k.started(), want)
		}
		if row.startable != nil && !k.started() || row.algorithm != nil && !k.collective() {
			t.Errorf("%v has an algorithm of a sort that its group never runs", k)
		}
	}
}
