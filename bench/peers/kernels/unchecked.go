package main

import (
	"github.com/lockstep/lockstep/combine"
	"github.com/lockstep/lockstep/internal/elem"
	"github.com/lockstep/lockstep/internal/kernel"
)

// This file is the least that combine's signatures allow: to fetch the operator and enter
// its loop. Nothing is checked, and a Fold's lanes are not combined with each other or init.

//go:noinline
func uncheckedInPlace(op combine.Op[float64]) func(dst, a, b f64) {
	return func(dst, a, _ f64) {
		kernel.Of[float64](op()).Unwrap().Vector.Into(elem.First(dst), elem.First(dst), elem.First(a), 8*len(a))
	}
}

//go:noinline
func uncheckedFold(op combine.Op[float64]) func(dst, a, b f64) {
	return func(dst, a, _ f64) {
		lane, _ := kernel.Of[float64](op()).Unwrap().Vector.Fold(elem.First(a), 8*len(a))
		dst[0] = elem.FromWord[float64](lane)
	}
}

// unchecked returns the races that short calls lose, with those forms in place of ours.
func unchecked() (races []race[float64]) {
	forms := map[string]func(dst, a, b f64){
		"Sum in place": uncheckedInPlace(combine.Sum),
		"Fold Sum":     uncheckedFold(combine.Sum),
		"Fold Max":     uncheckedFold(combine.Max),
	}
	for _, r := range doubles {
		if form := forms[r.name]; form != nil {
			races = append(races, race[float64]{r.name, append(entrants(form), r.entrants[1:]...)})
		}
	}
	return races
}
