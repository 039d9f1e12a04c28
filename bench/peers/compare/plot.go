package main

import (
	"errors"
	"fmt"
	"image/color"
	"path/filepath"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/plotutil"
	"gonum.org/v1/plot/vg"
)

// Okabe and Ito's palette, which readers with colour blindness can tell apart.
var palette = []color.RGBA{
	{0, 114, 178, 255}, {230, 159, 0, 255}, {0, 158, 115, 255}, {213, 94, 0, 255},
	{204, 121, 167, 255}, {86, 180, 233, 255}, {90, 90, 90, 255},
}

// plots writes the speed-up of every call, and everyone's time for Allreduce.
func (s *standing) plots(dir, machine string) error {
	speedUps := newPlot("Speed-up over the fastest MPI", machine, "times faster")
	speedUps.Y.Tick.Marker = ticks([]float64{0.5, 0.75, 1, 1.5, 2, 3, 4, 6, 8, 12}, "%g×")
	speedUps.Legend.XOffs = 14 * vg.Centimeter
	even := plotter.NewFunction(func(float64) float64 { return 1 })
	even.Width = vg.Points(1.5)
	speedUps.Add(even)
	var errs []error
	for c := allreduce; c <= sendrecv; c++ {
		errs = append(errs, curve(speedUps, int(c-allreduce), c.String(), func(bytes int) float64 {
			return s.speedUp(job{call: c, bytes: bytes}, kindMPI)
		}))
	}
	speedUps.Y.Min, speedUps.Y.Max = min(speedUps.Y.Min, 0.75), max(speedUps.Y.Max*1.2, 2)

	times := newPlot("Allreduce", machine, "µs a step")
	times.Y.Tick.Marker = ticks([]float64{0.1, 0.3, 1, 3, 10, 100, 1e3, 1e4, 1e5}, "%g")
	for i, who := range []string{kindOurs, "openmpi", "mpich", "intelmpi", kindChannels, kindBare} {
		errs = append(errs, curve(times, i, who, func(bytes int) float64 {
			return s.median(job{call: allreduce, bytes: bytes}, who, "") / 1e3
		}))
	}
	for name, p := range map[string]*plot.Plot{"speedup": speedUps, "allreduce": times} {
		if p.X.Min < p.X.Max { // it has a curve
			errs = append(errs, p.Save(22*vg.Centimeter, 12*vg.Centimeter, filepath.Join(dir, name+"-"+s.distance+".svg")))
		}
	}
	return errors.Join(errs...)
}

func newPlot(title, machine, unit string) *plot.Plot {
	p := plot.New()
	p.Title.Text, p.X.Label.Text, p.Y.Label.Text = title+": "+machine, "float64 data from each rank", unit
	p.X.Scale, p.Y.Scale = plot.LogScale{}, plot.LogScale{}
	p.Legend.Top, p.Legend.Left = true, true // so that a viewer's wider font runs away from the keys
	var marks plot.ConstantTicks
	for _, bytes := range sizes {
		marks = append(marks, plot.Tick{Value: float64(bytes), Label: sizeName(bytes)})
	}
	p.X.Tick.Marker = marks
	grid := plotter.NewGrid()
	grid.Vertical.Color, grid.Horizontal.Color = color.Gray{225}, color.Gray{225}
	p.Add(grid)
	return p
}

func ticks(values []float64, format string) (marks plot.ConstantTicks) {
	for _, v := range values {
		marks = append(marks, plot.Tick{Value: v, Label: fmt.Sprintf(format, v)})
	}
	return marks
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
	line.Color, line.Width, marks.Color, marks.Shape = palette[style], vg.Points(1.5), palette[style], plotutil.Shape(style)
	p.Add(line, marks)
	p.Legend.Add(name, line, marks)
	return nil
}
