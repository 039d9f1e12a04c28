package harness

import (
	"fmt"
	"image/color"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg"
)

// Palette is Okabe and Ito's, which readers with colour blindness can tell apart.
var Palette = []color.RGBA{
	{0, 114, 178, 255}, {230, 159, 0, 255}, {0, 158, 115, 255}, {213, 94, 0, 255},
	{204, 121, 167, 255}, {86, 180, 233, 255}, {90, 90, 90, 255},
}

// NewPlot returns a plot with logarithmic axes, and these sizes marked along x.
func NewPlot(title, x, y string, sizes []int) *plot.Plot {
	p := plot.New()
	p.Title.Text, p.X.Label.Text, p.Y.Label.Text = title, x, y
	p.X.Scale, p.Y.Scale = plot.LogScale{}, plot.LogScale{}
	p.Legend.Top, p.Legend.Left = true, true // so that a viewer's wider font runs away from the keys
	var marks plot.ConstantTicks
	for _, bytes := range sizes {
		marks = append(marks, plot.Tick{Value: float64(bytes), Label: SizeName(bytes)})
	}
	p.X.Tick.Marker = marks
	grid := plotter.NewGrid()
	grid.Vertical.Color, grid.Horizontal.Color = color.Gray{225}, color.Gray{225}
	p.Add(grid)
	return p
}

// Ticks labels values in a format.
func Ticks(values []float64, format string) (marks plot.ConstantTicks) {
	for _, v := range values {
		marks = append(marks, plot.Tick{Value: v, Label: fmt.Sprintf(format, v)})
	}
	return marks
}

// NewSpeedUpPlot returns a plot with these ratios marked along y, and a line where we draw even.
func NewSpeedUpPlot(machine, x string, sizes []int, ratios []float64) *plot.Plot {
	p := NewPlot("Speed-up over the fastest MPI: "+machine, x, "times faster", sizes)
	p.Y.Tick.Marker = Ticks(ratios, "%g×")
	even := plotter.NewFunction(func(float64) float64 { return 1 })
	even.Width = vg.Points(1.5)
	p.Add(even)
	return p
}

// Save writes a plot as wide as a page.
func Save(p *plot.Plot, path string) error { return p.Save(22*vg.Centimeter, 12*vg.Centimeter, path) }

// SizeName spells a size in its largest whole unit.
func SizeName(bytes int) string {
	switch {
	case bytes >= 1<<20:
		return fmt.Sprint(bytes>>20, " MiB")
	case bytes >= 1<<10:
		return fmt.Sprint(bytes>>10, " KiB")
	}
	return fmt.Sprint(bytes, " B")
}

// Microseconds spells a time in ns as µs, to three digits or more. No time is "".
func Microseconds(ns float64) string {
	switch {
	case ns >= 1e5:
		return fmt.Sprintf("%.0f", ns/1e3)
	case ns > 0:
		return fmt.Sprintf("%.3g", ns/1e3)
	}
	return ""
}
