package main

import (
	"bytes"
	"context"
	"embed"
	"os"
	"path/filepath"
)

// standIns declare the calls that an older revision may lack, so that this command builds on it.
// Each is named for the file of package ranks that it stands in for.
//
//go:embed testdata/standins
var standIns embed.FS

// buildRevision builds the contestant of -against. The calls that it lacks are omitted for
// everyone, so that all means are over the same cases.
func (f *field) buildRevision(ctx context.Context, revision string) (program string, err error) {
	return f.BuildRevision(ctx, revision, "./wide", func(library string) error {
		const dir = "testdata/standins"
		files, _ := standIns.ReadDir(dir) // they are embedded
		for _, file := range files {
			path := filepath.Join(library, "ranks", file.Name())
			if _, err := os.Stat(path); err == nil {
				continue
			}
			text, _ := standIns.ReadFile(dir + "/" + file.Name())
			if err := os.WriteFile(path, text, 0o666); err != nil {
				return err
			}
			for _, r := range rows {
				if bytes.Contains(text, []byte("func "+r.name+"[")) {
					f.omitted = append(f.omitted, r.name)
				}
			}
		}
		return nil
	})
}
