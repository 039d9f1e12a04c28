package main

import (
	"context"
	"fmt"
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/lockstep/lockstep/combine"
	"github.com/lockstep/lockstep/ranks"
)

const mostRounds = 300

// Cluster groups the rows of points around k centres by Lloyd's algorithm, and returns the
// centres and each row's. It uses so many ranks, or one for each core if that is 0. Like any
// ordinary function, it may be called from many goroutines at once.
func Cluster(ctx context.Context, points *mat.Dense, k, workers int) (centres *mat.Dense, labels []int, err error) {
	n, _ := points.Dims()
	if k < 1 || k > n {
		return nil, nil, fmt.Errorf("%d points do not make %d clusters", n, k)
	}
	labels = make([]int, n)
	if err := ranks.Run(ctx, workers, func(c *ranks.Comm) error {
		own := spreadOut(c, points, k)
		for round := 0; round < mostRounds && (improve(c, points, own, labels) || round == 0); round++ {
		}
		if c.Rank() == 0 {
			centres = own
		}
		return nil
	}, ranks.WithPinning(false)); err != nil {
		return nil, nil, err
	}
	return centres, labels, nil
}

// spreadOut picks as each next centre the point farthest from those so far.
func spreadOut(c *ranks.Comm, points *mat.Dense, k int) *mat.Dense {
	n, dims := points.Dims()
	lo, hi := c.Block(n)
	centres := mat.NewDense(k, dims, nil)
	centres.SetRow(0, points.RawRowView(0))
	for chosen := 1; chosen < k; chosen++ {
		var farthest combine.Loc[float64]
		for i := lo; i < hi; i++ {
			if _, distance := nearest(points.RawRowView(i), centres, chosen); distance > farthest.Value {
				farthest = combine.Loc[float64]{Value: distance, Index: i}
			}
		}
		centres.SetRow(chosen, points.RawRowView(ranks.AllreduceValue(c, farthest, combine.MaxLoc).Index))
	}
	return centres
}

// improve relabels the rank's points, and moves every centre to the mean of its
// points. It reports whether any rank changed a label.
func improve(c *ranks.Comm, points, centres *mat.Dense, labels []int) (changed bool) {
	k, dims := centres.Dims()
	sums := mat.NewDense(k, dims+1, nil) // the last column counts
	lo, hi := c.Block(len(labels))
	for i := lo; i < hi; i++ {
		label, _ := nearest(points.RawRowView(i), centres, k)
		changed, labels[i] = changed || label != labels[i], label
		floats.Add(sums.RawRowView(label)[:dims], points.RawRowView(i))
		sums.RawRowView(label)[dims]++
	}
	ranks.Allreduce(c, sums.RawMatrix().Data, sums.RawMatrix().Data, combine.Sum)
	for label := range k {
		if sum := sums.RawRowView(label); sum[dims] > 0 {
			floats.ScaleTo(centres.RawRowView(label), 1/sum[dims], sum[:dims])
		}
	}
	return ranks.AllreduceValue(c, changed, combine.Or)
}

// nearest returns the closest of the first k centres.
func nearest(point []float64, centres *mat.Dense, k int) (label int, distance float64) {
	distance = math.Inf(1)
	for i := range k {
		if d := floats.Distance(point, centres.RawRowView(i), 2); d < distance {
			label, distance = i, d
		}
	}
	return label, distance
}
