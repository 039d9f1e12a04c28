//go:build !revision

package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/lockstep/lockstep/bench/peers/harness"
	"github.com/lockstep/lockstep/bench/peers/stats"
)

// A delay is one line of -delays.
type delay struct {
	title string
	job   job // if it is one of the race's cases
	// Otherwise it is the median of so many trials of delays.go, each of which is given d.
	trial   string
	repeats int
	d       time.Duration

	processes int
	oursOnly  bool // C has no twin
	share     bool // it is processor time, to be shown as a share of d
}

func delays() (all []delay) {
	all = []delay{{title: "Barrier", job: "call=Barrier/bytes=0"}}
	for _, call := range []string{"Allreduce", "Alltoall", "Sendrecv"} {
		all = append(all, delay{title: call + " of 8 B", job: job("call=" + call + "/bytes=8/use=still")})
	}
	all = append(all, delay{title: "An empty Team.Run", trial: "emptyRun", repeats: 500, oursOnly: true})
	for _, d := range []time.Duration{0, time.Millisecond, 10 * time.Millisecond, 100 * time.Millisecond} {
		repeats := min(101, int(300*time.Millisecond/max(d, 1)))
		all = append(all, delay{title: fmt.Sprintf("An Allreduce, from when a rank enters it %v late", d), trial: "late", repeats: repeats, d: d})
	}
	for _, d := range []time.Duration{0, 5 * time.Millisecond} {
		all = append(all, delay{title: fmt.Sprintf("A Recv of 256 KiB, %v after an Isend whose rank computes for %v", d, computing), trial: "busySender", repeats: 3, d: d})
	}
	return append(all,
		delay{title: "The slowest 8 B ping-pong, while a third process is stopped in sending 4 MiB", trial: "stalled", repeats: 3, d: 50 * time.Millisecond, processes: 3},
		delay{title: "CPU in a second between runs", trial: "betweenRuns", repeats: 1, d: time.Second, oursOnly: true, share: true},
		delay{title: "CPU in a second's wait for another process", trial: "waiting", repeats: 1, d: time.Second, share: true},
	)
}

func (d delay) String() string { return d.title }

func (d delay) format(ns float64) string {
	if d.share {
		return fmt.Sprintf("%.2f%% of a core", 100*ns/float64(d.d))
	}
	return fmt.Sprintf("%.2f µs", ns/1000)
}

// A delayField is a field whose contestants can also be launched for the trials.
type delayField struct {
	*field
	fabric   fabric
	programs map[string]string
	launched map[string]*harness.Process // by contestant and number of processes
}

// measureDelays prints a line for each delay: everyone's median over the rounds, and that of ours less C's.
func (f *field) measureDelays(ctx context.Context, s *settings, b fabric, programs map[string]string, out io.Writer) error {
	selected, err := harness.Select(delays(), s.Cases)
	if err != nil {
		return err
	}
	all, header := delayField{f, b, programs, map[string]*harness.Process{}}, []string{"Measure"}
	for _, c := range f.Contestants {
		header = append(header, c.Name)
	}
	inC := slices.IndexFunc(f.Contestants, func(c contestant) bool { return c.Kind == harness.MPI })
	var lines [][]string
	for _, d := range selected {
		times := make([][]float64, len(f.Contestants)+1) // the last are the differences
		for range cmp.Or(s.Rounds, 5) {
			round := stats.Round(len(f.Contestants), func(i int) (ns float64) {
				if err == nil && (i != inC || !d.oursOnly) {
					ns, err = all.measure(ctx, f.Contestants[i], d)
					times[i] = append(times[i], ns)
				}
				return ns
			})
			if err != nil {
				return fmt.Errorf("%v: %w", d, err)
			}
			if inC >= 0 && !d.oursOnly && !d.share {
				times[len(round)] = append(times[len(round)], round[0]-round[inC])
			}
		}
		line := append([]string{d.title}, make([]string, len(times))...)
		for i, column := range times {
			if column != nil {
				line[1+i] = d.format(stats.Median(column))
			}
		}
		lines = append(lines, line)
	}
	writeTable(out, f.Heading()+"\n\n", append(header, "We add"), lines)
	return nil
}

func (f delayField) measure(ctx context.Context, c contestant, d delay) (ns float64, err error) {
	if d.job != "" {
		for steps := 16; ; steps *= 4 {
			if r, err := c.Run(d.job, steps); err != nil || r.Nanoseconds > float64(10*time.Millisecond) {
				return r.Nanoseconds / float64(steps), err
			}
		}
	}
	// The process that stops shares the CPU of the one that sleeps until then.
	cpus := append(f.cpus()[:2], f.cpus()[1])[:max(2, d.processes)]
	key := fmt.Sprint(c.Name, len(cpus))
	switch {
	case f.launched[key] != nil:
	case c.Kind == harness.MPI:
		f.launched[key], err = f.launchC(ctx, f.fabric, cpus, "delays.c")
	default:
		f.launched[key], err = f.launchGo(ctx, f.fabric, cpus, f.programs[c.Name])
	}
	if err != nil {
		return 0, err
	}
	r, err := f.launched[key].Tell(fmt.Sprintln(d.trial, d.repeats, d.d.Microseconds()))
	return r.Nanoseconds, err
}
