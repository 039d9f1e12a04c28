//go:build linux

package cluster_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/lockstep/lockstep/cluster"
	"github.com/lockstep/lockstep/combine"
	"github.com/lockstep/lockstep/internal/testkit/mpitest"
	"github.com/lockstep/lockstep/ranks"
)

// Package agent has many more of these cases, in made-up processes.

// inJob returns a role that calls f between Join and Close.
func inJob(f func(context.Context, *cluster.Job) error) func(context.Context) error {
	return func(ctx context.Context) error {
		job, err := cluster.Join(ctx)
		if err != nil {
			return err
		}
		return errors.Join(f(ctx, job), job.Close())
	}
}

// expect returns an error unless err is of this kind, or nil like it.
func expect(what string, err, kind error) error {
	if errors.Is(err, kind) {
		return nil
	}
	return fmt.Errorf("%s: want %v, got %v", what, kind, err) //nolint:errorlint // it is neither
}

// firstProcess returns the ID of the process that called it first. It needs no MPI.
func firstProcess() (pid int) {
	link := filepath.Join(os.Getenv(directoryVariable), "first")
	_ = os.Symlink(fmt.Sprint(os.Getpid()), link) // it fails in all but one
	target, _ := os.Readlink(link)
	pid, _ = strconv.Atoi(target)
	return pid
}

var errOurs = errors.New("ours")

func makeTeams(ctx context.Context, job *cluster.Job) error {
	fmt.Printf("process %d of %d\n", job.Process(), job.Processes())
	_, again := cluster.Join(ctx)
	errs := []error{
		expect("a second Join", again, cluster.ErrMPI),
		expect("a run", cluster.Run(ctx, 5, printSum), nil),
		expect("a run that fails", cluster.Run(ctx, 4, func(c *ranks.Comm) error {
			ranks.Isend(c, make([]int, 100_000), 3-c.Rank(), 0)
			ranks.Iallreduce(c, []int{0}, []int{1000}, combine.Sum)
			return nil
		}), ranks.ErrUnfinished),
		expect("a refused team", cluster.Run(ctx, 2+job.Process(), printSum), ranks.ErrMismatch),
		expect("a run after those", cluster.Run(ctx, 7, printSum), nil),
	}
	team, err := cluster.NewTeam(3)
	if err != nil {
		return err
	}
	return errors.Join(append(errs,
		expect("a second team", cluster.Run(ctx, 5, printSum), ranks.ErrBusy),
		expect("the first", team.Run(ctx, printSum), nil),
		expect("Close with a team open", job.Close(), nil),
		expect("that team", team.Run(ctx, printSum), ranks.ErrClosed),
		expect("a run after Close", cluster.Run(ctx, 5, printSum), cluster.ErrMPI),
	)...)
}

func TestAJobHasOneTeamAfterAnother(t *testing.T) {
	launch(t, "teams", nil, nil, map[string]int{
		"process 0 of 2\n": 1, "process 1 of 2\n": 1, "sum 10, ": 2, "sum 21, ": 2, "sum 3, ": 2, "error: <nil>": 2,
	})
}

func TestWithNoLauncherTheJobIsOneProcess(t *testing.T) {
	t.Setenv("LOCKSTEP_MPI", "/no/such/library")
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	for range 2 {
		_, withNil := cluster.Join(nil) //nolint:staticcheck // it is the mistake
		_, withEnded := cluster.Join(ended)
		err := inJob(func(ctx context.Context, job *cluster.Job) error {
			if job.Process() != 0 || job.Processes() != 1 {
				t.Errorf("it is process %d of %d", job.Process(), job.Processes())
			}
			_, again := cluster.Join(ctx)
			return errors.Join(
				expect("a nil context", withNil, ranks.ErrArgument),
				expect("an ended one", withEnded, context.Canceled),
				expect("a second Join", again, cluster.ErrMPI),
				expect("a run", cluster.Run(ctx, 3, func(*ranks.Comm) error { return errOurs }), errOurs),
				job.Close(),
			)
		})(t.Context())
		if err != nil {
			t.Error(err)
		}
	}
}

func returnOneError(ctx context.Context, _ *cluster.Job) (err error) {
	for slow := range 40 {
		err = errors.Join(err, expect("a run", cluster.Run(ctx, 4, func(c *ranks.Comm) error {
			if c.Rank()/2 == slow%2 {
				time.Sleep(time.Millisecond)
			}
			return fmt.Errorf("block %d: %w", c.Rank(), errOurs)
		}), errOurs))
	}
	return err
}

func TestAnErrorThatEveryRankReturnsIsFoundInEveryProcess(t *testing.T) {
	launch(t, "sentinel", nil, nil, map[string]int{"error: <nil>": 2})
}

func panicBetweenRuns(ctx context.Context) error {
	team, err := cluster.NewTeam(2)
	if err != nil {
		return err
	}
	defer team.Close()
	if err := team.Run(ctx, printSum); err != nil {
		return err
	}
	if firstProcess() == os.Getpid() {
		panic("the mesh is torn")
	}
	log.Fatal(team.Run(ctx, printSum))
	return nil
}

func TestAPanicIsPrintedThoughCloseIsDeferred(t *testing.T) {
	launch(t, "panic", nil, nil, map[string]int{"panic: the mesh is torn": 1})
}

const (
	deadline = time.Second
	promised = 2 * time.Second
)

// inTime calls f with a deadline, and prints its error and whether that came as soon as is promised.
func inTime(ctx context.Context, f func(context.Context) error) {
	ctx, cancel := context.WithTimeout(ctx, deadline)
	defer cancel()
	start := time.Now()
	err := f(ctx)
	fmt.Printf("in time: %t; DeadlineExceeded: %t; %v\n", time.Since(start) < deadline+promised, errors.Is(err, context.DeadlineExceeded), err)
}

// printLoad prints whether the process leaves the CPUs alone. Other load can only lessen its share.
func printLoad() {
	const pause = 500 * time.Millisecond
	used := func() time.Duration {
		var usage syscall.Rusage
		_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // it cannot fail
		return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
	}
	before := used()
	time.Sleep(pause)
	share := float64(used()-before) / float64(pause)
	fmt.Printf("idle: %t, at %.2f of a core\n", share < 0.25, share)
}

const lostVariable = "LOCKSTEP_TEST_LOST"

// losePeer returns a role in which one process calls lose, while long data is under way.
func losePeer(lose func()) func(context.Context, *cluster.Job) error {
	return func(ctx context.Context, job *cluster.Job) error {
		lost := fmt.Sprint(job.Process()) == os.Getenv(lostVariable)
		inTime(ctx, func(ctx context.Context) error {
			return cluster.Run(ctx, 2, func(c *ranks.Comm) error {
				if lost {
					time.AfterFunc(50*time.Millisecond, lose)
				}
				for x := make([]float64, 4<<20); ; {
					ranks.Allreduce(c, x, x, combine.Sum)
				}
			})
		})
		fmt.Println("afterwards:", errors.Join(
			expect("a run", cluster.Run(ctx, 2, printSum), cluster.ErrMPI),
			expect("Close", job.Close(), cluster.ErrMPI),
		))
		printLoad()
		time.Sleep(promised) // in which a process that was only cut off says the same
		os.Exit(1)
		return nil
	}
}

// stopProcess signals its own thread, which so stops at once. Another thread might get no CPU before the exit.
func stopProcess() {
	runtime.LockOSThread()
	_ = syscall.Tgkill(os.Getpid(), syscall.Gettid(), syscall.SIGSTOP)
	os.Exit(1) // Open MPI continues a process before it kills it, and this one must print nothing
}

func TestADeadlineEndsARunWhosePeerIsStopped(t *testing.T) {
	for lost, over := range []mpitest.Transport{mpitest.SharedMemory, mpitest.TCP} {
		launchOver(t, over, "stop", []string{fmt.Sprint(lostVariable, "=", lost)}, nil, map[string]int{
			fmt.Sprintf("in time: true; DeadlineExceeded: true; context deadline exceeded; MPI failed: process %d heard nothing from process %d (on ", 1-lost, lost): 1,
			"afterwards: <nil>": 1, "idle: true": 1,
		})
	}
}

const networkVariable = "LOCKSTEP_TEST_OUTER_NETWORK"

// cutNetwork takes the job's loopback down until the promised time, after which the launcher needs it.
func cutNetwork() {
	outer := os.Getenv(networkVariable)
	if own, _ := os.Readlink("/proc/self/ns/net"); outer == "" || own == "" || own == outer {
		log.Fatal("the job has no network of its own")
	}
	script := fmt.Sprint("ip link set lo down && sleep ", (deadline + promised).Seconds(), " && ip link set lo up")
	if out, err := exec.Command("sh", "-c", script).CombinedOutput(); err != nil {
		log.Fatalf("%v: %s", err, out)
	}
}

func TestADeadlineEndsARunWhoseNetworkIsCut(t *testing.T) {
	outer, _ := os.Readlink("/proc/self/ns/net") // cutNetwork refuses to go on without it
	launchOver(t, mpitest.TCP, "cut", []string{lostVariable + "=1", networkVariable + "=" + outer}, nil, map[string]int{
		"in time: true; DeadlineExceeded: true; ": 2, "process 0 heard nothing from process 1": 1, "afterwards: <nil>": 2,
	})
}

// awaitAbsentPeer has one process exit before it joins, or stop.
func awaitAbsentPeer(ctx context.Context) error {
	absent, stops := firstProcess(), os.Getenv(lostVariable) == "stops"
	if absent == os.Getpid() {
		if stops {
			stopProcess()
		}
		os.Exit(0)
	}
	for !stops && syscall.Kill(absent, 0) == nil { // Open MPI itself ends the job if the exit comes after a join
		time.Sleep(100 * time.Millisecond)
	}
	inTime(ctx, func(ctx context.Context) error { return cluster.Run(ctx, 2, printSum) })
	printLoad()
	os.Exit(1)
	return nil
}

func TestADeadlineEndsAJoinWhosePeerNeverComes(t *testing.T) {
	for _, how := range []string{"stops", "exits"} {
		launch(t, "absent", []string{lostVariable + "=" + how}, nil, map[string]int{"in time: true; DeadlineExceeded: true; ": 1, "idle: true": 1})
	}
}

func saveSlowly(ctx context.Context) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	return cluster.Run(ctx, 2, func(c *ranks.Comm) error {
		if c.Rank() == 0 {
			ranks.Recv(c, []int{0}, 1, 0)
			cancel()
			return nil
		}
		ranks.Send(c, []int{0}, 0, 0)
		time.Sleep(promised + deadline)
		fmt.Println("saved")
		return nil
	})
}

func TestARankThatIsSlowToStopIsWaitedFor(t *testing.T) {
	launch(t, "slow", nil, nil, map[string]int{"saved\n": 1, "error: context canceled (in process 0": 2, "ErrMPI: false": 2})
}

func TestTwoBuildsMustAgreeOnAStructsFields(t *testing.T) {
	mpis, dir := mpitest.MPIs(t), t.TempDir()
	for name, flag := range map[string]string{"original": "-tags=", "stripped": "-ldflags=-s", "swapped": "-tags=swapped"} {
		if out, err := exec.CommandContext(t.Context(), "go", "build", flag, "-o", filepath.Join(dir, name), "./testdata/layout").CombinedOutput(); err != nil {
			t.Fatalf("%v:\n%s", err, out)
		}
	}
	for _, m := range mpis {
		for other, want := range map[string]string{"stripped": "mass 1, charge 2\n", "swapped": "ErrMismatch: true\n"} {
			ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
			defer cancel()
			script := fmt.Sprintf(`cd "$0"; if mkdir %s-%s 2>/dev/null; then exec ./original; else exec ./%[2]s; fi`, m.Name, other)
			out, err := m.Command(ctx, 2, mpitest.SharedMemory, nil, "sh", "-c", script, dir).CombinedOutput()
			if err != nil || strings.Count(string(out), want) != 2 || strings.Contains(string(out), "mass 2") {
				t.Errorf("%s, with the %s build: %v:\n%s", m.Name, other, err, out)
			}
		}
	}
}
