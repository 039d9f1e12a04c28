package snapshot_test

import (
	"reflect"
	"testing"

	"github.com/lockstep/lockstep/internal/elem/snapshot"
	"github.com/lockstep/lockstep/ranks"
)

// The library writes these while an operator runs, so to hash one would be a data race.
func TestTheLibrarysOwnTypesAreLeftOut(t *testing.T) {
	for _, pointer := range []reflect.Type{reflect.TypeFor[*ranks.Comm](), reflect.TypeFor[*ranks.Team]()} {
		if snapshot.Refers(pointer) {
			t.Errorf("a snapshot would follow a %v", pointer)
		}
	}
}
