package ranks_test

import (
	"github.com/lockstep/lockstep/combine"
	"github.com/lockstep/lockstep/ranks"
)

// A reducing is any call with an operator, in the form of an Allreduce.
type reducing[T any] func(c *ranks.Comm, dst, src []T, op combine.Op[T])

// reductions returns the calls that can give every rank the reduction over all ranks.
func reductions[T any]() map[string]reducing[T] {
	return map[string]reducing[T]{
		"Allreduce":      ranks.Allreduce[T],
		"Iallreduce":     func(c *ranks.Comm, dst, src []T, op combine.Op[T]) { ranks.Iallreduce(c, dst, src, op).Wait() },
		"AllreduceParts": func(c *ranks.Comm, dst, src []T, op combine.Op[T]) { ranks.AllreduceParts(c, dst, [][]T{src}, op) },
		"AllreduceValue": oneAtATime(ranks.AllreduceValue[T]),
		"Reduce": func(c *ranks.Comm, dst, src []T, op combine.Op[T]) {
			ranks.Reduce(c, dst, src, op, c.Size()/2)
			ranks.Bcast(c, dst, c.Size()/2)
		},
		"ReduceScatter": func(c *ranks.Comm, dst, src []T, op combine.Op[T]) {
			lo, hi := c.Block(len(src))
			share := make([]T, hi-lo)
			ranks.ReduceScatter(c, share, src, op)
			copy(dst, ranks.Allgatherv(c, nil, share, nil))
		},
	}
}

func scans[T any]() map[string]reducing[T] {
	return map[string]reducing[T]{"Scan": ranks.Scan[T], "Exscan": ranks.Exscan[T], "ExscanValue": oneAtATime(ranks.ExscanValue[T])}
}

func oneAtATime[T any](call func(*ranks.Comm, T, combine.Op[T]) T) reducing[T] {
	return func(c *ranks.Comm, dst, src []T, op combine.Op[T]) {
		for i, v := range src {
			dst[i] = call(c, v, op)
		}
	}
}
