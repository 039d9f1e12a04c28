package engine

import (
	"github.com/lockstep/lockstep/internal/elem"
	"github.com/lockstep/lockstep/internal/move/bucket"
)

// This file lets a Route make its parcels where they are sent from, so that staging them takes no further copy.

// Items are what a Route sorts into its parcels, one bucket for each. The caller keeps them alive.
type Items struct {
	Sort *bucket.Sort // or nil, if the parcels are full
	Data elem.Ref
	Sorter
}

// A Sorter is [bucket.Scatter] for one element type.
type Sorter interface {
	Scatter(s *bucket.Sort, items []byte)
}

// Fill sorts the items, if there are any, into the parcels where those now lie.
func (e *Exchange) Fill() {
	items := e.Items
	e.Items = Items{}
	if items.Data.Len == 0 {
		return
	}
	for i, p := range e.Parcels {
		items.Sort.Places[i] = p.Data.Addr
	}
	items.Scatter(items.Sort, items.Data.Bytes())
}
