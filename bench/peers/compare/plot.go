package main

import (
	"errors"
	"path/filepath"

	"github.com/lockstep/lockstep/bench/peers/harness"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/plotutil"
	"gonum.org/v1/plot/vg"
)

// plots writes the speed-up of every call, and everyone's time for Allreduce.
func (s standing) plots(dir, machine string) error {
	const data = "float64 data from each rank"
	speedUps := harness.NewSpeedUpPlot(machine, data, sizes, []float64{0.5, 0.75, 1, 1.5, 2, 3, 4, 6, 8, 12})
	speedUps.Legend.XOffs = 14 * vg.Centimeter
	var errs []error
	for c := allreduce; c <= sendrecv; c++ {
		errs = append(errs, curve(speedUps, int(c-allreduce), c.String(), func(bytes int) float64 {
			return s.SpeedUp(job{call: c, bytes: bytes}, harness.MPI)
		}))
	}
	speedUps.Y.Min, speedUps.Y.Max = min(speedUps.Y.Min, 0.75), max(speedUps.Y.Max*1.2, 2)

	times := harness.NewPlot("Allreduce: "+machine, data, "µs a step", sizes)
	times.Y.Tick.Marker = harness.Ticks([]float64{0.1, 0.3, 1, 3, 10, 100, 1e3, 1e4, 1e5}, "%g")
	for i, who := range []string{harness.Ours, "openmpi", "mpich", "intelmpi", kindChannels, kindBare} {
		errs = append(errs, curve(times, i, who, func(bytes int) float64 {
			return s.Median(job{call: allreduce, bytes: bytes}, who, "") / 1e3
		}))
	}
	for name, p := range map[string]*plot.Plot{"speedup": speedUps, "allreduce": times} {
		if p.X.Min < p.X.Max { // it has a curve
			errs = append(errs, harness.Save(p, filepath.Join(dir, name+"-"+s.Distance+".svg")))
		}
	}
	return errors.Join(errs...)
}

func curve(p *plot.Plot, style int, name string, value func(bytes int) float64) error {
	var points plotter.XYs
	for _, bytes := range sizes {
		if y := value(bytes); y > 0 {
			points = append(points, plotter.XY{X: float64(bytes), Y: y})
		}
	}
	line, marks, err := plotter.NewLinePoints(points)
	if err != nil || len(points) == 0 {
		return err
	}
	line.Color, line.Width, marks.Color, marks.Shape = harness.Palette[style], vg.Points(1.5), harness.Palette[style], plotutil.Shape(style)
	p.Add(line, marks)
	p.Legend.Add(name, line, marks)
	return nil
}
