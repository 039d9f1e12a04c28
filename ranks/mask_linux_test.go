package ranks_test

import (
	"context"
	"os"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/lockstep/lockstep/combine"
	"github.com/lockstep/lockstep/internal/wait"
	"github.com/lockstep/lockstep/ranks"
)

func threads() (tids []int) {
	for _, task := range must(os.ReadDir("/proc/self/task")) {
		tids = append(tids, must(strconv.Atoi(task.Name())))
	}
	return tids
}

// taskset gives every thread these CPUs, as taskset -a -p does.
func taskset(cpus ...int) {
	mask := unix.NewCPUSet(slices.Max(cpus) + 1)
	for _, cpu := range cpus {
		mask.Set(cpu)
	}
	for range 2 { // a thread may have started meanwhile
		for _, tid := range threads() {
			_ = unix.SchedSetaffinityDynamic(tid, mask) // it may have ended
		}
	}
}

// twoCPUs confines the process to two CPUs until the test ends, and returns them.
func twoCPUs(t *testing.T) []int {
	all := affinity(0)
	if len(all) < 2 {
		t.Skip("needs two CPUs")
	}
	procs := runtime.GOMAXPROCS(2)
	taskset(all[:2]...)
	t.Cleanup(func() {
		taskset(all...)
		runtime.GOMAXPROCS(procs)
	})
	return all[:2]
}

// untilAll keeps the ranks in calls until each finds that ok holds.
func untilAll(c *ranks.Comm, ok func() bool) {
	for !ranks.AllreduceValue(c, ok(), combine.And) {
	}
}

// during runs f on the team, with a limit that turns a wait for ever into a failure.
func during(t *testing.T, team *ranks.Team, f func(c *ranks.Comm)) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	if err := team.Run(ctx, func(c *ranks.Comm) error { f(c); return nil }); err != nil {
		t.Fatal(err)
	}
}

func pinnedAsPlaced(team *ranks.Team, c *ranks.Comm) bool {
	p := team.Placement()
	return p.CPUs != nil && slices.Equal(affinity(0), []int{p.CPUs[c.Rank()].ID})
}

func TestRanksFollowAMaskThatChangesBetweenRuns(t *testing.T) {
	both := twoCPUs(t)
	for _, opt := range []ranks.Option{ranks.WithPinning(true), ranks.WithCPUs(both...)} {
		for _, only := range both {
			taskset(both...)
			team := must(ranks.NewTeam(2, opt))
			for round := range 3 {
				taskset(both...)
				during(t, team, func(c *ranks.Comm) { untilAll(c, func() bool { return pinnedAsPlaced(team, c) }) })
				taskset(only)
				if p := team.Placement(); p.CPUs != nil || !strings.Contains(p.Reason, "room for 1") {
					t.Errorf("confined, the placement is %v", p)
				}
				if round > 0 {
					during(t, team, func(*ranks.Comm) { same("affinity", affinity(0), []int{only}) })
				}
			}
			check(team.Close() == nil, "Close")
			for _, tid := range threads() {
				if cpus := affinity(tid); cpus != nil && !slices.Equal(cpus, []int{only}) {
					t.Errorf("thread %d was left on CPUs %v, outside CPU %d", tid, cpus, only)
				}
			}
		}
	}
}

func TestRanksFollowAMaskThatChangesDuringARun(t *testing.T) {
	both := twoCPUs(t)
	for _, only := range both {
		team := must(ranks.NewTeam(2, ranks.WithPinning(true)))
		during(t, team, func(c *ranks.Comm) {
			move := func(cpus ...int) {
				c.Barrier()
				if c.Rank() == 0 {
					taskset(cpus...)
				}
				c.Barrier()
			}
			pinned := func() bool { return pinnedAsPlaced(team, c) }
			untilAll(c, pinned)
			move(both...) // which undoes the pins, though nothing else has changed
			untilAll(c, pinned)
			move(only)
			untilAll(c, func() bool {
				same("affinity", affinity(0), []int{only})
				return team.Placement().CPUs == nil
			})
			move(both...)
			untilAll(c, pinned)
		})
		check(team.Close() == nil, "Close")
	}
}

func TestATeamLetsGoOfSharedCPUsAndTakesThemBack(t *testing.T) {
	both := twoCPUs(t)
	for _, insists := range []bool{false, true} {
		company := new(wait.Company)
		opts := []ranks.Option{ranks.Beside(company), ranks.WithPinning(true)}
		if !insists {
			opts = opts[:1]
		}
		company.Decree(true) // so the run starts with company, and must not assume that it stays
		team := must(ranks.NewTeam(2, opts...))
		during(t, team, func(c *ranks.Comm) {
			for _, present := range []bool{true, false, true, false} {
				company.Decree(present)
				untilAll(c, func() bool {
					if present && !insists {
						return slices.Equal(affinity(0), both) && strings.Contains(team.Placement().Reason, "other threads")
					}
					return pinnedAsPlaced(team, c)
				})
			}
		})
		check(team.Close() == nil, "Close")
	}
}

func TestATeamGetsItsCPUsOnceAnotherGivesThemUp(t *testing.T) {
	cpu := twoCPUs(t)[0]
	holding, release, done := make(chan bool), make(chan bool), make(chan error)
	go func() {
		done <- ranks.Run(t.Context(), 1, func(*ranks.Comm) error { close(holding); <-release; return nil }, ranks.WithCPUs(cpu))
	}()
	<-holding
	team := must(ranks.NewTeam(1, ranks.WithCPUs(cpu)))
	defer team.Close()
	during(t, team, func(c *ranks.Comm) {
		check(len(affinity(0)) == 2 && strings.Contains(team.Placement().Reason, "another"), "placement: %v", team.Placement())
		close(release)
		check(<-done == nil, "the other team failed")
		untilAll(c, func() bool { return pinnedAsPlaced(team, c) })
	})
}

func TestIdleTeamsHoldNoThreads(t *testing.T) {
	defer leavesNothing(t)()
	before := len(threads())
	teams := tabulate(300, func(int) *ranks.Team { return must(ranks.NewTeam(2)) })
	for _, team := range teams {
		works(t, team)
	}
	if more := len(threads()) - before; more > 30 {
		t.Errorf("300 idle teams hold %d threads", more)
	}
	works(t, teams[0])
}
