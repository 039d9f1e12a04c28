package mpi

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/lockstep/lockstep/internal/testkit/mpitest"
)

// A role is what this binary does in place of its tests when one of them starts it again.
var roles = map[string]func(){
	"messages":  inWorld(checkMessages),
	"transport": inWorld(reportTransport),
	"signals":   inWorld(checkSignals),
	"linger":    finalizeAndLinger,
	"late":      inWorld(finalizeLate),
	"join":      reportJoin,
}

const (
	roleVariable = "LOCKSTEP_TEST_ROLE"
	passed       = "role passed"
)

func TestMain(m *testing.M) {
	role := os.Getenv(roleVariable)
	if role == "" {
		os.Exit(m.Run())
	}
	runtime.LockOSThread()
	roles[role]()
	fmt.Print(passed + "\n")
}

func inWorld(f func(*World)) func() {
	return func() {
		w := must(Join())
		f(w)
		check(w.Finalize())
	}
}

func expect(ok bool, format string, args ...any) {
	if !ok {
		panic(fmt.Sprintf(format, args...))
	}
}

func check(err error) { expect(err == nil, "%v", err) }

func must[T any](value T, err error) T {
	check(err)
	return value
}

// buffer returns a copy of data in the library's memory.
func buffer(w *World, data []byte) Buffer {
	b := must(w.Alloc(int32(len(data) + 1))).Resize(len(data))
	copy(b.Bytes(), data)
	return b
}

func send(w *World, data []byte, to, tag int) {
	b := buffer(w, data)
	check(w.wait(new(must(w.Isend(b, to, tag)))))
	check(w.Free(b))
}

func receive(w *World, buf []byte, from, tag int) {
	b := buffer(w, buf)
	check(w.wait(new(must(w.Irecv(b, from, tag)))))
	copy(buf, b.Bytes())
	check(w.Free(b))
}

func eachMPI(t *testing.T, f func(*testing.T, mpitest.MPI)) {
	t.Helper()
	for _, m := range mpitest.MPIs(t) {
		t.Run(m.Name, func(t *testing.T) { f(t, m) })
	}
}

func eachTransport(t *testing.T, f func(*testing.T, mpitest.MPI, mpitest.Transport)) {
	t.Helper()
	eachMPI(t, func(t *testing.T, m mpitest.MPI) {
		for _, over := range []mpitest.Transport{mpitest.SharedMemory, mpitest.TCP} {
			t.Run(string(over), func(t *testing.T) { f(t, m, over) })
		}
	})
}

func roleCommand(t *testing.T, m mpitest.MPI, processes int, over mpitest.Transport, role string, env ...string) *exec.Cmd {
	ctx, cancel := context.WithTimeout(t.Context(), 30*time.Second)
	t.Cleanup(cancel)
	// The race detector otherwise sleeps for a second at every exit.
	env = append(env, roleVariable+"="+role, "GORACE=atexit_sleep_ms=0")
	return m.Command(ctx, processes, over, env, must(os.Executable()))
}

// play launches a role, and returns its output if every process passed.
func play(t *testing.T, m mpitest.MPI, processes int, over mpitest.Transport, role string, env ...string) string {
	t.Helper()
	out, err := roleCommand(t, m, processes, over, role, env...).CombinedOutput()
	if n := strings.Count(string(out), passed); err != nil || n != processes {
		t.Fatalf("%d of %d processes passed, and the launcher's error is %v:\n%s", n, processes, err, out)
	}
	return string(out)
}

// joinAlone tries to join with no launcher and no environment but env, and returns its output.
func joinAlone(t *testing.T, env ...string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), must(os.Executable()))
	cmd.Env = append(env, roleVariable+"=join", "GORACE=atexit_sleep_ms=0")
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%v:\n%s", err, out)
	}
	return string(out)
}

func wantText(t *testing.T, got string, wants ...string) {
	t.Helper()
	for _, want := range wants {
		if !strings.Contains(got, want) {
			t.Errorf("%q is not in:\n%s", want, got)
		}
	}
}
