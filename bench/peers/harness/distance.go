package harness

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"runtime"
	"strconv"
	"time"

	"github.com/lockstep/lockstep/topo"
)

// nearBelow divides near from far: a bare barrier takes about 60 ns inside
// one of AMD's L3s, and over 200 between two.
const nearBelow = 110

// Siblings is the distance between two threads of one core.
const Siblings = "siblings"

// A Reading says how the host has placed two CPUs.
type Reading struct {
	Barrier  float64 // ns for a bare one, or 0 if unknown
	siblings bool    // they seem to be threads of one core
}

// Distance is near, far, siblings or unknown.
func (r Reading) Distance() string {
	switch {
	case r.Barrier == 0:
		return "unknown"
	case r.siblings:
		return Siblings
	case r.Barrier < nearBelow:
		return "near"
	}
	return "far"
}

func (f *Field[J]) probe() Reading {
	if f.Bare == nil {
		return Reading{}
	}
	const barrierCall, sendrecvCall = 0, 7 // as c/driver.h numbers them
	pace := func(call, bytes, count int, still bool) float64 {
		r, _ := f.Bare.Tell(fmt.Sprintln(call, bytes, count, Bit(still), 0, 0, 0)) // a failure leaves it unknown
		return r.Nanoseconds / float64(count)
	}
	time.Sleep(time.Millisecond) // until the last contestant has stopped spinning
	barrier := pace(barrierCall, 8, 2000, true)
	// On Zen 4, fresh data takes 2.4 times as long as still data between siblings, and over 3.3 times between cores.
	fresh, still := pace(sendrecvCall, 8<<10, 80, false), pace(sendrecvCall, 8<<10, 80, true)
	return Reading{barrier, barrier < nearBelow && fresh < 2.8*still}
}

// startBare starts c/bare.c on the CPUs of the team's first and last ranks.
func (f *Field[J]) startBare(ctx context.Context) (*Process, error) {
	cpus, err := topo.Host().Place(2, 0)
	if err != nil || runtime.GOOS != "linux" {
		return nil, errors.New("they need Linux and two CPUs")
	}
	if pinned := f.Team.Placement().CPUs; len(pinned) > 1 {
		cpus = pinned
	}
	program, err := f.Compile(ctx, "cc", "-pthread", "bare.c")
	if err != nil {
		return nil, err
	}
	return f.Start(2, func(pipes string) *exec.Cmd {
		return exec.CommandContext(ctx, program, pipes, strconv.Itoa(cpus[0].ID), strconv.Itoa(cpus[len(cpus)-1].ID))
	})
}
