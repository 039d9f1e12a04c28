//go:build !swapped

package main

type particle struct{ Mass, Charge float64 }
