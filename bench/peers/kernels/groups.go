//go:build !revision

package main

import "slices"

// combineGroups are those that an earlier revision neither runs nor need be able to build.
func combineGroups() []group {
	return slices.Concat([]group{denseGroup(), foldRowsGroup()}, sparseGroups(), []group{gccGroup()}, elementwiseGroups())
}
