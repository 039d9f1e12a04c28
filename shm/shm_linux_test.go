package shm_test

import (
	"errors"
	"fmt"
	"math"
	"math/bits"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"runtime"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/lockstep/lockstep/internal/elem/race"
	"github.com/lockstep/lockstep/shm"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// procBytes returns the first field of this name in text from /proc, in bytes.
func procBytes(text, field string) int {
	_, rest, _ := strings.Cut(text, "\n"+field+":")
	var kib int
	must(fmt.Sscan(rest, &kib))
	return kib << 10
}

// smaps returns a field of the kernel's account of the mapping that holds s.
func smaps(s []byte, field string) int {
	addr, text := reflect.ValueOf(s).Pointer(), string(must(os.ReadFile("/proc/self/smaps")))
	for line := range strings.Lines(text) {
		var start, end uintptr
		if _, err := fmt.Sscanf(line, "%x-%x", &start, &end); err == nil && start <= addr && addr < end {
			return procBytes(text[strings.Index(text, line):], field)
		}
	}
	panic("not mapped")
}

func addressesInUse() int { return procBytes(string(must(os.ReadFile("/proc/self/status"))), "VmSize") }

// inOwnProcess reports whether the test has a process to itself, with real
// mappings. If not, it runs the test in one.
func inOwnProcess(t *testing.T) bool {
	if os.Getenv("SHM_CHILD") != "" {
		return true
	}
	if race.Enabled {
		t.Skip("Alloc uses the heap")
	}
	child := exec.Command(os.Args[0], "-test.v", "-test.run=^"+t.Name()+"$")
	child.Env = append(os.Environ(), "SHM_CHILD=1")
	out, err := child.CombinedOutput()
	switch {
	case errors.Is(err, unix.ENOEXEC):
		t.Skip("an emulated test cannot start itself")
	case err != nil:
		t.Errorf("%v:\n%s", err, out)
	case strings.Contains(string(out), "--- SKIP"):
		t.Skipf("%s", out)
	}
	return false
}

func limitAddresses(t *testing.T, bytes int) {
	var limit unix.Rlimit
	check(t, unix.Getrlimit(unix.RLIMIT_AS, &limit))
	limit.Cur = uint64(bytes)
	check(t, unix.Setrlimit(unix.RLIMIT_AS, &limit))
}

// large is 512 MiB, or 32 MiB of a 32-bit space. No test touches so many pages.
const large = 1 << (21 + bits.UintSize/8)

func TestClosedBuffersTakeNoneOfALimitedAddressSpace(t *testing.T) {
	if !inOwnProcess(t) {
		return
	}
	sparse := fileOf(t, "", 0o600)
	check(t, os.Truncate(sparse, large))
	limitAddresses(t, addressesInUse()+8*large)
	for range 100 {
		check(t, must(shm.Alloc[byte](large)).Close())
		check(t, must(shm.Open[byte](sparse)).Close())
	}
	runtime.KeepAlive(make([]byte, 6*large))
}

func TestALaterLimitFreesTheClosedRanges(t *testing.T) {
	if !inOwnProcess(t) {
		return
	}
	before := addressesInUse()
	for range 7 {
		check(t, must(shm.Alloc[byte](large)).Close())
	}
	limitAddresses(t, before+8*large)
	defer must(shm.Alloc[byte](1)).Close()
	runtime.KeepAlive(make([]byte, 6*large))
}

func TestClosedRangesMakeWayForANewBuffer(t *testing.T) {
	if !inOwnProcess(t) {
		return
	}
	before := addressesInUse()
	for range 7 {
		check(t, must(shm.Alloc[byte](large)).Close())
	}
	if errOf(shm.Alloc[byte](math.MaxInt)) == nil {
		t.Skip("a 32-bit space can have room for the largest buffer")
	}
	if kept := addressesInUse() - before; kept > 3*large {
		t.Errorf("Alloc failed while %d bytes were kept for closed buffers", kept)
	}
}

func TestClosedRangesStayWithinTheirBound(t *testing.T) {
	if !inOwnProcess(t) {
		return
	}
	const bound = 1 << (20 + bits.UintSize/4)
	before := addressesInUse()
	for _, size := range []int{bound / 2, bound / 2, bound / 2, 2 * bound} {
		sparse := fileOf(t, "", 0o600)
		check(t, os.Truncate(sparse, int64(size)))
		check(t, must(shm.OpenReadOnly[byte](sparse)).Close())
		if kept := addressesInUse() - before; kept > bound+bound/4 {
			t.Errorf("after closing %d bytes, %d are still reserved", size, kept)
		}
	}
}

func TestAllocGetsEveryHugePageThatFits(t *testing.T) {
	if !inOwnProcess(t) {
		return
	}
	const huge = 2 << 20
	setting, _ := os.ReadFile("/sys/kernel/mm/transparent_hugepage/enabled")
	granted := len(setting) > 0 && !strings.Contains(string(setting), "[never]") && os.Getpagesize() == 4096
	for _, size := range []int{huge, huge + 1, 2_400_000, 3 << 20, 2*huge - 1, 5 << 20} {
		b := must(shm.Alloc[byte](size))
		s := b.Slice()
		if reflect.ValueOf(s).Pointer()%huge != 0 {
			t.Errorf("%d bytes start at %p", size, s)
		}
		refusedBefore := hugePagesRefused()
		for i := 0; i < size; i += 4096 {
			s[i] = 1
		}
		s[size-1] = 1
		if granted && hugePagesRefused() == refusedBefore {
			if got := smaps(s, "AnonHugePages") / huge; got < size/huge {
				t.Errorf("%d bytes have %d huge pages, want %d", size, got, size/huge)
			}
		}
		check(t, b.Close())
	}
	if !granted {
		t.Skip("the system grants no 2 MiB pages, so only the alignment was checked")
	}
}

// hugePagesRefused changes whenever the kernel has no huge page to spare.
func hugePagesRefused() string {
	text, _ := os.ReadFile("/proc/vmstat")
	_, rest, _ := strings.Cut(string(text), "\nthp_fault_fallback ")
	count, _, _ := strings.Cut(rest, "\n")
	return count
}

func TestAligningLeavesNoAddressesBehind(t *testing.T) {
	if !inOwnProcess(t) {
		return
	}
	before := addressesInUse()
	limitAddresses(t, before+8*large)
	for i := range 1000 {
		check(t, must(shm.Alloc[byte](2<<20+i*4099)).Close())
	}
	if kept := addressesInUse() - before; kept > large {
		t.Errorf("%d bytes are still mapped", kept)
	}
}

func TestCreateReservesItsDiskSpace(t *testing.T) {
	for _, size := range []int{1 << 20, 9<<20 + 5} {
		path := filepath.Join(t.TempDir(), "x")
		check(t, must(shm.Create[byte](path, size)).Close())
		var stat unix.Stat_t
		if err := unix.Stat(path, &stat); err != nil || stat.Size != int64(size) || stat.Blocks*512 < int64(size) {
			t.Errorf("of %d bytes, the file has %d in %d blocks: %v", size, stat.Size, stat.Blocks, err)
		}
	}
}

func TestSyncLeavesNoPageDirty(t *testing.T) {
	dir := t.TempDir()
	var stat unix.Statfs_t
	check(t, unix.Statfs(dir, &stat))
	if stat.Type == unix.TMPFS_MAGIC {
		t.Skip("tmpfs has no disk")
	}
	b := must(shm.Create[byte](filepath.Join(dir, "x"), 1<<16+1))
	defer b.Close()
	s := b.Slice()
	s[0], s[1<<16] = 1, 1
	check(t, b.Sync())
	if dirty := smaps(s, "Private_Dirty") + smaps(s, "Shared_Dirty"); dirty != 0 {
		t.Errorf("%d bytes are dirty", dirty)
	}
}

func TestSyncReachesTheDirectoryThatHoldsTheFile(t *testing.T) {
	holder, elsewhere := t.TempDir(), t.TempDir()
	check(t, os.Mkdir(holder+"/inner", 0o700))
	check(t, os.Symlink(holder+"/inner", elsewhere+"/link"))
	t.Chdir(elsewhere)
	b := must(shm.Create[byte]("link/../x", 1))
	defer b.Close()
	t.Chdir("/")

	watcher := must(unix.InotifyInit1(unix.IN_NONBLOCK))
	defer unix.Close(watcher)
	must(unix.InotifyAddWatch(watcher, holder, unix.IN_OPEN))
	check(t, b.Sync())
	if _, err := unix.Read(watcher, make([]byte, 4096)); err != nil {
		t.Errorf("the directory was not opened: %v", err)
	}

	check(t, os.RemoveAll(holder))
	check(t, b.Sync())
}

func TestOpenReadOnlyNeverOpensForWriting(t *testing.T) {
	// Not even root may open a running program for writing.
	b := must(shm.OpenReadOnly[byte]("/proc/self/exe"))
	defer b.Close()
	if got := string(b.Slice()[:4]); got != "\x7fELF" {
		t.Errorf("the program starts with %q", got)
	}
}

func TestANamedPipeIsRefusedWithoutWaiting(t *testing.T) {
	path := filepath.Join(t.TempDir(), "pipe")
	check(t, unix.Mkfifo(path, 0o600))
	for _, err := range []error{errOf(shm.Open[byte](path)), errOf(shm.OpenReadOnly[byte](path))} {
		if !errors.Is(err, shm.ErrSize) {
			t.Errorf("got %v", err)
		}
	}
}
