module github.com/lockstep/lockstep/examples/lu

go 1.26.0

require (
	github.com/lockstep/lockstep v0.0.0
	gonum.org/v1/gonum v0.17.0
)

require (
	github.com/ebitengine/purego v0.11.3 // indirect
	github.com/klauspost/cpuid/v2 v2.4.2 // indirect
	golang.org/x/sys v0.50.0 // indirect
)

replace github.com/lockstep/lockstep => ../..
