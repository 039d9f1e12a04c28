//go:build swapped

package main

type particle struct{ Charge, Mass float64 }
