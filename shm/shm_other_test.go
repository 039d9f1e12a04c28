//go:build !unix && !windows

package shm_test

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/lockstep/lockstep/shm"
)

func TestFilesAreUnsupportedAndLeftAlone(t *testing.T) {
	dir := t.TempDir()
	old, fresh := filepath.Join(dir, "old"), filepath.Join(dir, "fresh")
	if err := os.WriteFile(old, make([]byte, 8), 0o600); err != nil {
		t.Fatal(err)
	}
	for i, err := range []error{
		errOf(shm.Create[byte](fresh, 8)),
		errOf(shm.Create[byte](fresh, 0)),
		errOf(shm.Open[byte](old)),
		errOf(shm.OpenReadOnly[byte](old)),
	} {
		if !errors.Is(err, errors.ErrUnsupported) || !strings.Contains(err.Error(), dir) {
			t.Errorf("row %d: got %v", i, err)
		}
	}
	if files := must(os.ReadDir(dir)); len(files) != 1 || files[0].Name() != "old" {
		t.Errorf("the directory holds %v", files)
	}
}
