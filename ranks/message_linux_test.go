package ranks_test

import (
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/lockstep/lockstep/internal/elem/race"
	"github.com/lockstep/lockstep/ranks"
)

func TestAFaultInAWaitNamesItsReceive(t *testing.T) {
	if race.Enabled {
		t.Skip("the detector's builds write dst only as the request is freed")
	}
	page := must(unix.Mmap(-1, 0, 4096, unix.PROT_READ, unix.MAP_ANON|unix.MAP_PRIVATE))
	defer func() { check(unix.Munmap(page) == nil, "Munmap") }()
	for barriers := range 20 { // some Waits fall on the rank's housekeeping, and so take the general path
		err := try(t, 1, func(c *ranks.Comm) {
			for range barriers {
				c.Barrier()
			}
			ranks.Send(c, make([]byte, 100), 0, 7)
			ranks.Irecv(c, page[:100], 0, 7).Wait()
		})
		if err == nil || !strings.Contains(err.Error(), "tag 7") {
			t.Errorf("after %d barriers, got %v", barriers, err)
		}
	}
}

func TestASendWhoseSrcFaultsHalfWayEndsItsReceive(t *testing.T) {
	const n = 256 << 10
	src := must(unix.Mmap(-1, 0, n, unix.PROT_READ, unix.MAP_ANON|unix.MAP_PRIVATE))
	defer func() { check(unix.Munmap(src) == nil, "Munmap") }()
	if err := unix.Mprotect(src[n/2:], unix.PROT_NONE); err != nil {
		t.Fatal(err)
	}
	for range 50 {
		err := try(t, 2, func(c *ranks.Comm) {
			if c.Barrier(); c.Rank() == 0 {
				ranks.Send(c, src, 1, 0)
			} else {
				ranks.Recv(c, make([]byte, n), 0, 0)
				t.Error("the receive returned")
			}
		})
		if err == nil || !strings.Contains(err.Error(), "unmapped") {
			t.Fatalf("got %v", err)
		}
	}
}
