package mpitest

import (
	"bufio"
	"context"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"
)

func TestBadEntryIsAnError(t *testing.T) {
	for _, entry := range []string{"", "lam", "impi", "mpich-abi=", "mpich=" + t.TempDir()} {
		if m, err := find(entry); err == nil {
			t.Errorf("%q gave %+v", entry, m)
		}
	}
}

func TestProcessesAreUnboundAndSeeOnlyLoopback(t *testing.T) {
	const script = `echo "$GREETING" $(grep Cpus_allowed_list /proc/self/status) $(ip -o link show up | cut -d: -f2) $(readlink /proc/self/ns/net)`
	for _, m := range MPIs(t) {
		t.Run(m.Name, func(t *testing.T) {
			status, _ := os.ReadFile("/proc/self/status")
			_, cpus, _ := strings.Cut(string(status), "Cpus_allowed_list:")
			want := "hello Cpus_allowed_list: " + strings.Fields(cpus)[0] + " lo net:"
			ours, _ := os.Readlink("/proc/self/ns/net")
			out, err := m.Command(t.Context(), 2, TCP, []string{"GREETING=hello"}, "sh", "-c", script).CombinedOutput()
			if err != nil || strings.Count(string(out), want) != 2 || strings.Contains(string(out), ours) {
				t.Errorf("want %q twice, and not %s; got %v:\n%s", want, ours, err, out)
			}
		})
	}
}

func TestProcessesEndWithTheContext(t *testing.T) {
	for _, m := range MPIs(t) {
		t.Run(m.Name, func(t *testing.T) {
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			cmd := m.Command(ctx, 2, SharedMemory, nil, "sh", "-c", "echo $$; exec sleep 20")
			out, _ := cmd.StdoutPipe()
			if err := cmd.Start(); err != nil {
				t.Fatal(err)
			}
			var pids [2]int
			_, err := fmt.Fscan(bufio.NewReader(out), &pids[0], &pids[1])
			cancel()
			deadline := time.Now().Add(grace)
			_ = cmd.Wait() // It reports the cancellation.
			if err != nil {
				t.Fatal(err)
			}
			for (running(pids[0]) || running(pids[1])) && time.Now().Before(deadline) {
				time.Sleep(10 * time.Millisecond)
			}
			if time.Now().After(deadline) {
				t.Errorf("processes %d took more than %v to end", pids, grace)
			}
		})
	}
}

// running is false for a zombie too, which has no program.
func running(pid int) bool {
	_, err := os.Readlink(fmt.Sprintf("/proc/%d/exe", pid))
	return err == nil
}
