package shm_test

import (
	"path/filepath"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/lockstep/lockstep/shm"
)

func TestCreateReservesItsDiskSpace(t *testing.T) {
	path := filepath.Join(t.TempDir(), "x")
	defer must(shm.Create[byte](path, 1<<20)).Close()
	var stat unix.Stat_t
	if err := unix.Stat(path, &stat); err != nil || stat.Blocks*512 < 1<<20 {
		t.Errorf("%d blocks are reserved: %v", stat.Blocks, err)
	}
}
