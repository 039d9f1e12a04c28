package ranks

import "github.com/lockstep/lockstep/combine"

type Ghosts struct{}

const noGhosts = "this revision has no Ghosts"

func NewGhosts(*Comm, int, []int) *Ghosts                  { panic(noGhosts) }
func FillGhosts[T any](*Ghosts, []T, []T)                  { panic(noGhosts) }
func IfillGhosts[T any](*Ghosts, []T, []T) Request         { panic(noGhosts) }
func ReduceGhosts[T any](*Ghosts, []T, []T, combine.Op[T]) { panic(noGhosts) }
