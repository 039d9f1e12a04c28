package agent_test

import (
	"context"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/lockstep/lockstep/internal/process/agent"
	"github.com/lockstep/lockstep/internal/process/wire"
	"github.com/lockstep/lockstep/ranks"
)

// These tests play, on a made-up clock, orders of events from proof/overdue.pml and proof/close.pml.

// Process 2 has reported a success when its context ends, and only process 1 hears of that.
func TestALateCoordinatorFailsARunThatAnotherHasEndedWithoutIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		inProcesses(t, 3, func(p process) {
			team := p.newTeam(3)
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			switch p.number {
			case 0:
				time.Sleep(5 * time.Second)
			case 2:
				time.AfterFunc(500*time.Millisecond, func() { p.net.Cut(2, 0) })
				time.AfterFunc(time.Second, cancel)
				time.AfterFunc(2200*time.Millisecond, func() { p.net.Cut(2, 1) }) // before it gives up the job
			}
			p.want(team.Run(ctx, func(*ranks.Comm) error { return nil }), context.Canceled)
			p.meet()
			p.net.Mend()
			p.want(team.Close(), wire.ErrMPI)
		})
	})
}

// A distant carrier's frames take some time to arrive. It counts those that are under way to each process.
type distant struct {
	wire.Carrier
	process  int
	delay    time.Duration
	underWay []atomic.Int64
	arriving []arrival
}

type arrival struct {
	wire.Frame
	at time.Time
}

func (d *distant) Send(to int, head *wire.Head, body []byte, done func()) error {
	d.underWay[to].Add(1)
	return d.Carrier.Send(to, head, body, done)
}

func (d *distant) Poll(f *wire.Frame) (bool, error) {
	found, err := d.Carrier.Poll(f)
	if found {
		d.arriving = append(d.arriving, arrival{*f, time.Now().Add(d.delay)})
	}
	if len(d.arriving) == 0 || time.Now().Before(d.arriving[0].at) {
		return false, err
	}
	*f, d.arriving = d.arriving[0].Frame, d.arriving[1:]
	d.underWay[d.process].Add(-1)
	return true, err
}

func TestACloseThatIsOverdueLeavesNoPingUnderWay(t *testing.T) {
	for processes := 2; processes <= 3; processes++ {
		for _, delay := range []time.Duration{70 * time.Millisecond, 110 * time.Millisecond, 190 * time.Millisecond} {
			underWay := make([]atomic.Int64, processes)
			synctest.Test(t, func(t *testing.T) {
				inProcesses(t, processes, func(p process) {
					ctx, cancel := context.WithCancel(t.Context())
					team, err := agent.New(&distant{Carrier: p.net.Carrier(p.number), process: p.number, delay: delay, underWay: underWay}).NewTeam(ctx, processes)
					p.want(err, nil)
					cancel()
					p.want(team.Close(), nil)
				})
			})
			for process := range underWay {
				if n := underWay[process].Load(); n != 0 {
					t.Errorf("with a delay of %v, %d frames never reached process %d of %d", delay, n, process, processes)
				}
			}
		}
	}
}

// A doomed carrier calls cut just before it sends one of its control messages.
type doomed struct {
	wire.Carrier
	left atomic.Int64 // control messages until then
	cut  func()
}

func (d *doomed) Send(to int, head *wire.Head, body []byte, done func()) error {
	if head.Kind == wire.Control && d.left.Add(-1) == 0 {
		d.cut()
	}
	return d.Carrier.Send(to, head, body, done)
}

func TestAContextBoundsACloseInWhicheverRunAProcessIsLost(t *testing.T) {
	for run := range int64(2) {
		synctest.Test(t, func(t *testing.T) {
			inProcesses(t, 2, func(p process) {
				carrier := &doomed{Carrier: p.net.Carrier(p.number), cut: func() { p.net.Cut(0, 1) }}
				p.want(p.inTime(func(ctx context.Context) error {
					team, err := agent.New(carrier).NewTeam(ctx, 2)
					p.want(err, nil)
					if p.number == 1 {
						carrier.left.Store(1 + run)
					}
					return team.Close()
				}), context.DeadlineExceeded, "has given up the job")
			})
		})
	}
}
