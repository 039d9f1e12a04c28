package main

import (
	"bytes"
	"context"
	_ "embed"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"

	"github.com/lockstep/lockstep/proof/source"
)

var (
	libraryPatterns = []string{"./ranks/...", "./internal/..."}
	testSupport     = []string{"internal/testkit/guard", "internal/testkit/mpitest", "internal/testkit/oracle", "internal/process/wire/wiretest"}
)

// A library is the code that is mutated. Its folders are relative to root.
type library struct {
	root   string
	files  []*source.File // those with steps that can be removed
	steps  []source.Step  // by number, which counts through the files in order
	tested []string       // the folders that have tests
}

// goTool runs the go command in root, and returns what it prints.
func goTool(ctx context.Context, root string, args ...string) ([]byte, error) {
	var complaints bytes.Buffer
	cmd := exec.CommandContext(ctx, "go", args...)
	cmd.Dir, cmd.Stderr = root, &complaints
	out, err := cmd.Output()
	if err != nil {
		return nil, fmt.Errorf("%v: %w\n%s", cmd, err, &complaints)
	}
	return out, nil
}

// readLibrary finds the steps in the files that an ordinary build compiles.
func readLibrary(ctx context.Context, root string) (*library, error) {
	listing, err := goTool(ctx, root, append([]string{"list", "-json"}, libraryPatterns...)...)
	if err != nil {
		return nil, err
	}
	lib := new(library)
	for packages := json.NewDecoder(bytes.NewReader(listing)); packages.More(); {
		var p struct {
			ImportPath                         string
			Module                             struct{ Path, Dir string }
			GoFiles, TestGoFiles, XTestGoFiles []string
		}
		if err := packages.Decode(&p); err != nil {
			return nil, err
		}
		lib.root = p.Module.Dir // as the go command spells it, which an overlay must too
		folder := p.ImportPath[len(p.Module.Path)+1:]
		if slices.Contains(testSupport, folder) {
			continue
		}
		if len(p.TestGoFiles)+len(p.XTestGoFiles) > 0 {
			lib.tested = append(lib.tested, folder)
		}
		for _, name := range p.GoFiles {
			file, err := source.Read(lib.root, path.Join(folder, name))
			if err != nil {
				return nil, err
			}
			file.Steps = slices.DeleteFunc(file.Steps, func(s source.Step) bool { return s.Form == source.Fixed })
			if len(file.Steps) > 0 {
				lib.files, lib.steps = append(lib.files, file), append(lib.steps, file.Steps...)
			}
		}
	}
	return lib, nil
}

// switchText is the file that each mutated package gains, after its package clause.
//
//go:embed switch.go.txt
var switchText string

const overlayName = "overlay.json"

// writeOverlay writes the mutable library into work, for go build's -overlay.
func (lib *library) writeOverlay(work string) error {
	texts, first := map[string][]byte{}, 0
	for _, file := range lib.files {
		texts[file.Path] = addSwitches(file, first)
		texts[path.Join(path.Dir(file.Path), "mutate_switch.go")] = fmt.Appendf(nil,
			"package %s\n%s\nconst mutateSteps = %d\n", file.Package, switchText, len(lib.steps))
		first += len(file.Steps)
	}
	replace := map[string]string{}
	for name, text := range texts {
		stored := filepath.Join(work, fmt.Sprintf("%d.go", len(replace)))
		replace[filepath.Join(lib.root, name)] = stored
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
