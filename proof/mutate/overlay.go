package main

import (
	_ "embed"
	"encoding/json"
	"fmt"
	"os"
	"path"
	"path/filepath"

	"github.com/lockstep/lockstep/proof/source"
)

// switchText is the file that each mutated package gains, after its package clause.
//
//go:embed switch.go.txt
var switchText string

const overlayName = "overlay.json"

// writeOverlay writes the mutable library into work, for go build's -overlay.
func writeOverlay(lib *source.Library, work string) error {
	texts, first := map[string][]byte{}, 0
	for _, file := range lib.Files {
		if len(file.Steps) == 0 {
			continue
		}
		texts[file.Path] = addSwitches(file, first)
		texts[path.Join(path.Dir(file.Path), "mutate_switch.go")] = fmt.Appendf(nil,
			"package %s\n%s\nconst mutateSteps = %d\n", file.Package, switchText, len(lib.Steps))
		first += len(file.Steps)
	}
	replace := map[string]string{}
	for name, text := range texts {
		stored := filepath.Join(work, fmt.Sprintf("%d.go", len(replace)))
		replace[filepath.Join(lib.Root, name)] = stored
		if err := os.WriteFile(stored, text, 0o600); err != nil {
			return err
		}
	}
	overlay, err := json.Marshal(struct{ Replace map[string]string }{replace})
	if err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(work, overlayName), overlay, 0o600)
}

// switches has what goes before and after a step of each form. None holds a new
// line, because reports name lines. A function that is called where it is written
// does not allocate.
var switches = map[source.Form][2]string{
	source.Statement: {"if !mutateRemoved(%d) { ", " }"},
	source.Header:    {"func() { if !mutateRemoved(%d) { ", " } }()"},
	source.Condition: {"(!mutateRemoved(%d) && ", ")"},
}

// addSwitches returns the text of file with its steps numbered from first.
func addSwitches(file *source.File, first int) []byte {
	inserted := map[int]string{} // by offset
	for i, step := range file.Steps {
		around := switches[step.Form]
		inserted[step.Start] += fmt.Sprintf(around[0], first+i)
		inserted[step.End] = around[1] + inserted[step.End]
		if step.Brace != 0 {
			inserted[step.Brace] += `; panic("the function has run past a removed panic") `
		}
	}
	var text []byte
	for offset, b := range file.Text {
		text = append(append(text, inserted[offset]...), b)
	}
	return text
}
