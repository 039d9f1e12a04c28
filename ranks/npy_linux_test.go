// An emulator cannot start the test's own program again.
//go:build !emulated

package ranks_test

import (
	"bufio"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/lockstep/lockstep/ranks"
	"github.com/lockstep/lockstep/shm"
)

// childsPath names the file of a process that a test has started.
const childsPath = "LOCKSTEP_TEST_CHILDS_PATH"

// childOf returns a command that runs the test again, on a file.
func childOf(t *testing.T, path string) *exec.Cmd {
	child := exec.CommandContext(t.Context(), must(os.Executable()), "-test.run=^"+t.Name()+"$", "-test.timeout=5m")
	child.Env = append(os.Environ(), childsPath+"="+path)
	return child
}

// The array of a generation has its number in every cell. The length changes too.
func generation(number int32) []int32 { return slices.Repeat([]int32{number}, 300_000+int(number)) }

// saveGenerations saves one after another from the first, and prints a line when it is about to.
func saveGenerations(t *testing.T, path string, first int32) {
	run(t, 3, func(c *ranks.Comm) {
		for number := first; ; number++ {
			whole := generation(number)
			if c.Barrier(); c.Rank() == 0 {
				fmt.Println(number)
			}
			saveLine(c, path, whole)
		}
	})
}

// generationIn returns the number of the generation that a file holds whole.
func generationIn(t *testing.T, path string) int32 {
	mapped, _, err := shm.OpenArray[int32](path)
	if err != nil {
		t.Fatal(err)
	}
	defer mapped.Close()
	same("the array", mapped.Slice(), generation(mapped.Slice()[0]))
	return mapped.Slice()[0]
}

func TestAKilledSaveLeavesTheOldArrayOrTheNew(t *testing.T) {
	if path := os.Getenv(childsPath); path != "" {
		saveGenerations(t, path, generationIn(t, path)+1)
	}
	path, tries, random := pathWith(t, nil), 100, rand.New(rand.NewPCG(1, 2))
	if testing.Short() {
		tries = 10
	}
	began := time.Now()
	run(t, 3, func(c *ranks.Comm) { saveLine(c, path, generation(0)) })
	oneSave, olds := min(time.Since(began), 20*time.Millisecond), 0
	for range tries {
		child := childOf(t, path)
		lines := bufio.NewScanner(must(child.StdoutPipe()))
		check(child.Start() == nil && lines.Scan(), "the child has not begun")
		time.Sleep(time.Duration(random.Int64N(int64(2 * oneSave))))
		check(child.Process.Kill() == nil, "cannot kill the child")
		last := lines.Text()
		for lines.Scan() {
			last = lines.Text()
		}
		if err := child.Wait(); child.ProcessState.Exited() {
			t.Fatalf("the child has ended by itself: %v", err)
		}
		switch found := generationIn(t, path); last {
		case fmt.Sprint(found):
		case fmt.Sprint(found + 1):
			olds++
		default:
			t.Fatalf("the child was saving generation %s, and the file has %d", last, found)
		}
	}
	t.Logf("%d of %d kills left the old array; the folder has %d files", olds, tries, len(must(os.ReadDir(filepath.Dir(path)))))
}

// A limit on the length of files fails a write as a full disk does. It holds for a whole process.
func TestAFullDiskLeavesTheOldFileAndNoOther(t *testing.T) {
	path := os.Getenv(childsPath)
	if path == "" {
		if output, err := childOf(t, pathWith(t, []byte("old"))).CombinedOutput(); err != nil {
			t.Fatalf("%v\n%s", err, output)
		}
		return
	}
	plain, padded := make([]int32, mebibyte), make([]end, mebibyte)
	descriptors := len(must(os.ReadDir("/proc/self/fd")))
	for _, room := range []uint64{4*mebibyte + 127, mebibyte + 1, 10} {
		check(syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: room, Max: room}) == nil, "cannot set the limit")
		inAnyProcesses(t, func(p process) {
			for _, save := range []func(*ranks.Comm){func(c *ranks.Comm) { saveLine(c, path, plain) }, func(c *ranks.Comm) { saveLine(c, path, padded) }} {
				err := p.try(save)
				if p.number == 0 {
					failsWith(t, err, syscall.EFBIG, "SaveArray(|"+path)
					same("the old file", must(os.ReadFile(path)), []byte("old"))
					needOnly(t, path)
				}
			}
		})
	}
	if now := len(must(os.ReadDir("/proc/self/fd"))); now > descriptors {
		t.Errorf("%d files are still open, and so may hold their space", now-descriptors)
	}
}

func TestPipesAreNeitherReplacedNorWaitedFor(t *testing.T) {
	pipe := filepath.Join(t.TempDir(), "pipe")
	check(syscall.Mkfifo(pipe, 0o666) == nil, "cannot make a pipe")
	failsWith(t, try(t, 1, func(c *ranks.Comm) { saveLine(c, pipe, []int{1}) }), ranks.ErrArgument, "no regular file")
	failsWith(t, try(t, 1, func(c *ranks.Comm) { ranks.LoadArray(c, []int{1}, pipe, []int{1}) }), shm.ErrFormat, "no regular file")
	needOnly(t, pipe)
}
