package arrayfile

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"reflect"
	"testing"

	"github.com/lockstep/lockstep/internal/arrayfile/npy"
)

func TestAnOutputReplacesTheOldFileOnlyWhileItsContextLasts(t *testing.T) {
	item, _ := npy.TypeOf(reflect.TypeFor[byte]())
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	for ctx, want := range map[context.Context]string{t.Context(): "new", ended: "old"} {
		path := filepath.Join(t.TempDir(), "a.npy")
		var o Output
		if err := errors.Join(os.WriteFile(path, []byte("old"), 0o600), o.Create(path, []byte("new"), item)); err != nil {
			t.Fatal(err)
		}
		err := o.Commit(ctx)
		o.Discard()
		if got, _ := os.ReadFile(path); string(got) != want || !errors.Is(err, ctx.Err()) {
			t.Errorf("the file holds %q and the error is %v; want %q and %v", got, err, want, ctx.Err())
		}
	}
}
