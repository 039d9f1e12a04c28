module github.com/lockstep/lockstep

go 1.26.0

require (
	github.com/klauspost/cpuid/v2 v2.4.2
	golang.org/x/sys v0.50.0
)

require github.com/ebitengine/purego v0.11.3
