//go:build !unix

package disk

// SyncDirectory does nothing, since only Unix syncs directories.
func SyncDirectory(string) error { return nil }
