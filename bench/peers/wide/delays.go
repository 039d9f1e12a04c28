package main

import (
	"context"
	"fmt"
	"os"
	"runtime"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/lockstep/lockstep/bench/peers/harness"
	"github.com/lockstep/lockstep/combine"
	"github.com/lockstep/lockstep/ranks"
)

// This file is our side of -delays: what a process that is late, busy or stopped costs the others. It is the twin of c/delays.c.

const (
	isendBytes, computing    = 256 << 10, 50 * time.Millisecond
	stalledBytes, roundTrips = 4 << 20, 20
)

// A trial is one rank's part in one measurement, which is the largest that any rank returns.
type trial func(c *ranks.Comm, buffer []byte, d time.Duration) time.Duration

var trials = map[string]trial{"late": late, "busySender": busySender, "waiting": waiting, "stalled": stalled}

// measureDelay follows an order "name repeats microseconds". The process has one rank.
func measureDelay(ctx context.Context, team *ranks.Team, order string) (r harness.Result, err error) {
	var name string
	var repeats int
	var d time.Duration
	if _, err := fmt.Sscan(order, &name, &repeats, &d); err != nil {
		return r, err
	}
	d *= time.Microsecond
	defer runtime.GC() // now, and not while another is timed
	times := make([]time.Duration, repeats)
	emptyRun := func() error { return team.Run(ctx, func(*ranks.Comm) error { return nil }) }
	switch name {
	case "emptyRun":
		for i := 0; i < repeats && err == nil; i++ {
			start := time.Now()
			err = emptyRun()
			times[i] = time.Since(start)
		}
	case "betweenRuns":
		for i := 0; i < repeats && err == nil; i++ {
			err = emptyRun()
			times[i] = processorTime(func() { time.Sleep(d) })
		}
	default:
		buffer := slices.Repeat([]byte{1}, stalledBytes)
		err = team.Run(ctx, func(c *ranks.Comm) error {
			for i := range times {
				c.Barrier()
				c.Barrier() // which nobody leaves late for having slept in it
				times[i] = trials[name](c, buffer, d)
			}
			return nil
		})
	}
	slices.Sort(times)
	return harness.Result{Nanoseconds: float64(times[repeats/2])}, err
}

func readClock(id int32) time.Duration {
	var t unix.Timespec
	_ = unix.ClockGettime(id, &t) // every system has the two that are asked for
	return time.Duration(t.Nano())
}

// processorTime returns what all the threads of the process use during f.
func processorTime(f func()) time.Duration {
	before := readClock(unix.CLOCK_PROCESS_CPUTIME_ID)
	f()
	return readClock(unix.CLOCK_PROCESS_CPUTIME_ID) - before
}

func compute(d time.Duration) {
	for start := time.Now(); time.Since(start) < d; {
	}
}

// late returns how long an Allreduce goes on after rank 1 has entered it, d late. The processes share the host's clock.
func late(c *ranks.Comm, _ []byte, d time.Duration) time.Duration {
	var entered time.Duration
	if c.Rank() == 1 {
		compute(d)
		entered = readClock(unix.CLOCK_MONOTONIC)
	}
	last := ranks.AllreduceValue(c, int64(entered), combine.Max)
	return readClock(unix.CLOCK_MONOTONIC) - time.Duration(last)
}

// busySender returns how long a receive takes that is posted d after its Isend, whose rank is computing.
func busySender(c *ranks.Comm, buffer []byte, d time.Duration) time.Duration {
	if c.Rank() == 0 {
		request := ranks.Isend(c, buffer[:isendBytes], 1, 0)
		compute(computing)
		request.Wait()
		return 0
	}
	compute(d)
	posted := time.Now()
	ranks.Recv(c, buffer[:isendBytes], 0, 0)
	return time.Since(posted)
}

// waiting returns the processor time of a Barrier for which rank 1 is d late.
func waiting(c *ranks.Comm, _ []byte, d time.Duration) time.Duration {
	if c.Rank() == 1 {
		time.Sleep(d)
	}
	return processorTime(c.Barrier)
}

// stalled returns the slowest of some round trips between ranks 0 and 1, while rank 2's process is stopped, for d
// at most, in a long message to rank 0. It stops itself after a round trip of its own, so the message has been matched.
func stalled(c *ranks.Comm, buffer []byte, d time.Duration) (slowest time.Duration) {
	word := []int{os.Getpid()}
	roundTrip := func() {
		ranks.Send(c, word, 0, 0)
		ranks.Recv(c, word, 0, 0)
	}
	switch c.Rank() {
	case 2:
		ranks.Send(c, word, 1, 0)
		request := ranks.Isend(c, buffer, 0, 1)
		roundTrip()
		_ = unix.Kill(os.Getpid(), unix.SIGSTOP)
		request.Wait()
	case 0:
		request := ranks.Irecv(c, buffer, 2, 1)
		for _, peer := range append([]int{2}, slices.Repeat([]int{1}, roundTrips)...) {
			ranks.Recv(c, word, peer, 0)
			ranks.Send(c, word, peer, 0)
		}
		request.Wait()
	case 1:
		ranks.Recv(c, word, 2, 0)
		pid := word[0]
		for isRunning(pid) {
			time.Sleep(time.Millisecond)
		}
		resume := func() { _ = unix.Kill(pid, unix.SIGCONT) }
		timer := time.AfterFunc(d, resume)
		for range roundTrips {
			start := time.Now()
			roundTrip()
			slowest = max(slowest, time.Since(start))
		}
		if timer.Stop() {
			resume()
		}
	}
	return slowest
}

// isRunning reports whether a process is there, and not stopped.
func isRunning(pid int) bool {
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	return err == nil && !strings.Contains(string(stat), ") T ")
}
