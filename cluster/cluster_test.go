//go:build linux

package cluster_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/lockstep/lockstep/cluster"
	"github.com/lockstep/lockstep/combine"
	"github.com/lockstep/lockstep/internal/testkit/mpitest"
	"github.com/lockstep/lockstep/ranks"
	"github.com/lockstep/lockstep/topo"
)

// The random programs and the wrong ones are in package ranks. These are the tests of a job's life.

const (
	roleVariable      = "LOCKSTEP_TEST_ROLE"
	directoryVariable = "LOCKSTEP_TEST_DIRECTORY" // which the processes of one launch share
)

// roles are what a launched process does. It prints the error that one returns.
var roles = map[string]func(ctx context.Context) error{
	"sum": func(ctx context.Context) error { return cluster.Run(ctx, 5, printSum) },
	"twice": func(ctx context.Context) error {
		return errors.Join(cluster.Run(ctx, 5, printSum), cluster.Run(ctx, 5, printSum))
	},
	"disagree": func(ctx context.Context) error { return cluster.Run(ctx, 2+os.Getpid()%1000, printSum) },
	"place": func(context.Context) error {
		team, err := cluster.NewTeam(0)
		if err != nil {
			return err
		}
		fmt.Printf("%d in all; %v\n", team.Size(), team.Placement())
		return team.Close()
	},
	"die": func(ctx context.Context) error {
		return cluster.Run(ctx, 4, func(c *ranks.Comm) error {
			c.Barrier()
			if c.Rank() == 3 {
				_ = syscall.Kill(os.Getpid(), syscall.SIGKILL)
			}
			c.Barrier()
			return nil
		})
	},
	"unmapped": func(ctx context.Context) error {
		lost, err := syscall.Mmap(-1, 0, 1<<20, syscall.PROT_NONE, syscall.MAP_ANON|syscall.MAP_PRIVATE)
		if err != nil {
			return err
		}
		return cluster.Run(ctx, 2, func(c *ranks.Comm) error {
			ranks.Bcast(c, [][]byte{lost, make([]byte, len(lost))}[c.Rank()], 0)
			return nil
		})
	},
	"huge": func(ctx context.Context) error { return cluster.Run(ctx, 2, moveHuge) },

	"teams":    inJob(makeTeams),
	"sentinel": inJob(returnOneError),
	"panic":    panicBetweenRuns,
	"stop":     inJob(losePeer(stopProcess)),
	"cut":      inJob(losePeer(cutNetwork)),
	"absent":   awaitAbsentPeer,
	"slow":     saveSlowly,
}

func TestMain(m *testing.M) {
	role := roles[os.Getenv(roleVariable)]
	if role == nil {
		os.Exit(m.Run())
	}
	err := role(context.Background())
	fmt.Printf("error: %v; ErrMPI: %t\n", err, errors.Is(err, cluster.ErrMPI))
}

func printSum(c *ranks.Comm) error {
	sum := ranks.AllreduceValue(c, c.Rank(), combine.Sum)
	if local := c.Local(); local.Rank() == 0 {
		fmt.Printf("sum %d, from %v\n", sum, local.Group().Members())
	}
	return nil
}

// hugeLength is over 2 GiB of int64s. As a variable, it lets 32-bit systems compile this.
var hugeLength = 1<<28 + 12345

// moveHuge sends a message of over 2 GiB one way, and broadcasts it back.
func moveHuge(c *ranks.Comm) error {
	const stride = 4099
	x := make([]int64, hugeLength)
	for i := 0; c.Rank() == 0 && i < len(x); i += stride {
		x[i] = int64(i)
	}
	if c.Rank() == 0 {
		ranks.Send(c, x, 1, 0)
		clear(x)
	} else if s := ranks.Recv(c, x, 0, 0); s.Count != len(x) {
		return fmt.Errorf("%d elements came", s.Count)
	}
	ranks.Bcast(c, x, 1)
	for i := 0; i < len(x); i += stride {
		if x[i] != int64(i) {
			return fmt.Errorf("element %d is %d", i, x[i])
		}
	}
	return nil
}

// launch starts a role in two processes, under each MPI, and checks what they print.
// Each text must come so many times. The program starts after the words of before.
func launch(t *testing.T, role string, env, before []string, texts map[string]int) {
	launchOver(t, mpitest.SharedMemory, role, env, before, texts)
}

func launchOver(t *testing.T, over mpitest.Transport, role string, env, before []string, texts map[string]int) {
	for _, m := range mpitest.MPIs(t) {
		t.Run(m.Name, func(t *testing.T) {
			ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
			defer cancel()
			words := append(before, os.Args[0])
			env := append(env, roleVariable+"="+role, directoryVariable+"="+t.TempDir())
			out, err := m.Command(ctx, 2, over, env, words[0], words[1:]...).CombinedOutput()
			if ctx.Err() != nil || role == "die" && err == nil {
				t.Fatalf("the launcher ended with %v:\n%s", err, out)
			}
			for text, times := range texts {
				if strings.Count(string(out), text) != times {
					t.Errorf("%q is not %d times in:\n%s", text, times, out)
				}
			}
		})
	}
}

func TestWithNoLauncherNothingIsLoaded(t *testing.T) {
	cmd := exec.CommandContext(t.Context(), os.Args[0])
	cmd.Env = []string{roleVariable + "=twice", "LOCKSTEP_MPI=/no/such/library"}
	const once = "sum 10, from [0 1 2 3 4]\n"
	if out, err := cmd.CombinedOutput(); string(out) != once+once+"error: <nil>; ErrMPI: false\n" {
		t.Errorf("%v:\n%s", err, out)
	}
}

func TestOnlyThisPackageLinksPurego(t *testing.T) {
	out, err := exec.CommandContext(t.Context(), "go", "list", "-deps", "../ranks", "../bench", "../shm", "../examples/cg").CombinedOutput()
	if err != nil || strings.Contains(string(out), "purego") || strings.Contains(string(out), "internal/process/agent") {
		t.Errorf("%v:\n%s", err, out)
	}
}

func TestRanksAreDealtInBlocksAndAProcessJoinsOnce(t *testing.T) {
	launch(t, "twice", nil, nil, map[string]int{"sum 10, from [0 1 2]\n": 1, "sum 10, from [3 4]\n": 1, "only once": 2, "ErrMPI: true": 2})
}

func TestAMissingLibraryStartsNoRank(t *testing.T) {
	launch(t, "sum", []string{"LOCKSTEP_MPI=/no/such/library"}, nil, map[string]int{"sum ": 0, "\t/no/such/library: ": 2, "set LOCKSTEP_MPI": 2, "ErrMPI: true": 2})
}

func TestProcessesMustAgreeOnTheRanks(t *testing.T) {
	launch(t, "disagree", nil, nil, map[string]int{"sum ": 0, "error: cluster.NewTeam: ": 2})
}

func TestAProcessOnOneCPUSaysSo(t *testing.T) {
	onOne := []string{"taskset", "-c", fmt.Sprint(topo.Host().CPUs()[0].ID)}
	launch(t, "place", nil, onOne, map[string]int{"2 in all; 1 rank, ": 2, "confined to one CPU": 2, "error: <nil>": 2})
}

func TestWhenAProcessIsKilledTheJobEnds(t *testing.T) {
	launch(t, "die", nil, nil, map[string]int{"error: <nil>": 0})
}

func TestTheMPIIsNeverGivenUnmappedMemory(t *testing.T) {
	launch(t, "unmapped", nil, nil, map[string]int{"is unmapped": 2})
}

func TestAMessageMayExceedTwoGiB(t *testing.T) {
	if os.Getenv("LOCKSTEP_TEST_GIANT") == "" {
		t.Skip("it takes 4 GiB; set LOCKSTEP_TEST_GIANT=1")
	}
	launch(t, "huge", nil, nil, map[string]int{"error: <nil>": 2})
}
