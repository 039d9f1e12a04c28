// Package cluster makes a program ask for the system's loader, which an emulator lacks.
//go:build !emulated

package ranks_test

import "testing"

func TestArrayFilesUnderRealMPIs(t *testing.T) {
	underMPIs(t, process.testArrayFiles, launch{3, 8, false})
}
