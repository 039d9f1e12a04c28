//go:build revision

package main

func combineGroups() []group { return nil }
