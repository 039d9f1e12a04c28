package source

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"go/ast"
	"go/importer"
	"go/parser"
	"go/token"
	"go/types"
	"io"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// libraryPatterns choose the packages that have steps.
var libraryPatterns = []string{"./ranks/...", "./internal/..."}

// A Library is the code that the proofs are about. Its paths and folders are
// relative to Root, with slashes.
type Library struct {
	Root   string   // as the go command spells it
	Files  []*File  // that an ordinary build compiles
	Tested []string // the folders that have tests
	Tags   []Tag    // also of the files for other platforms
	Steps  []Step   // of the Files, in their order
	Ties   []Tie

	positions *token.FileSet
	info      types.Info
	errs      []error
}

// A File is a parsed Go file.
type File struct {
	Path    string
	Package string
	Text    []byte
	Steps   []Step

	tree *ast.File
	tags []Tag
}

// Read reads the library and the models under root. Its error lists every way in
// which the tags, the code and the models have come apart.
func Read(ctx context.Context, root string) (*Library, error) {
	lib := &Library{positions: token.NewFileSet()}
	lib.info.Defs, lib.info.Uses = map[*ast.Ident]types.Object{}, map[*ast.Ident]types.Object{}
	if err := lib.load(ctx, root); err != nil {
		return nil, err
	}
	lib.findSteps()
	if err := lib.readModels(); err != nil {
		return nil, err
	}
	return lib, errors.Join(lib.errs...)
}

func (lib *Library) complain(format string, args ...any) {
	lib.errs = append(lib.errs, fmt.Errorf(format, args...))
}

// Go runs the go command in root, and returns what it prints.
func Go(ctx context.Context, root string, args ...string) ([]byte, error) {
	var complaints bytes.Buffer
	cmd := exec.CommandContext(ctx, "go", args...)
	cmd.Dir, cmd.Stderr = root, &complaints
	out, err := cmd.Output()
	if err != nil {
		return nil, fmt.Errorf("%v: %w\n%s", cmd, err, &complaints)
	}
	return out, nil
}

// A listing is what go list says of a package.
type listing struct {
	ImportPath, Dir, Export string
	DepOnly                 bool
	Module                  struct {
		Path, Dir string
		Main      bool
	}
	GoFiles, IgnoredGoFiles, TestGoFiles, XTestGoFiles []string
}

// packages imports our own packages as they were checked from source, so that a
// function is one object wherever it is called, and the others as they were compiled.
type packages struct {
	own      map[string]*types.Package
	compiled types.Importer
}

func (p packages) Import(path string) (*types.Package, error) {
	if own := p.own[path]; own != nil {
		return own, nil
	}
	return p.compiled.Import(path)
}

// load parses and type-checks the library. Go list puts a package after its imports.
func (lib *Library) load(ctx context.Context, root string) error {
	out, err := Go(ctx, root, append([]string{"list", "-json", "-deps", "-export"}, libraryPatterns...)...)
	if err != nil {
		return err
	}
	exports := map[string]string{}
	open := func(path string) (io.ReadCloser, error) { return os.Open(exports[path]) }
	known := packages{map[string]*types.Package{}, importer.ForCompiler(lib.positions, "gc", open)}
	for listings := json.NewDecoder(bytes.NewReader(out)); listings.More(); {
		var p listing
		if err := listings.Decode(&p); err != nil {
			return err
		}
		exports[p.ImportPath] = p.Export
		if p.Module.Main {
			lib.Root = p.Module.Dir
			if known.own[p.ImportPath], err = lib.loadPackage(p, known); err != nil {
				return err
			}
		}
	}
	slices.SortFunc(lib.Files, func(a, b *File) int { return strings.Compare(a.Path, b.Path) })
	return nil
}

func (lib *Library) loadPackage(p listing, known packages) (*types.Package, error) {
	// Go test caches by what a test has opened, and must see that a file is new.
	if _, err := os.ReadDir(p.Dir); err != nil {
		return nil, err
	}
	folder := strings.TrimPrefix(p.ImportPath, p.Module.Path+"/")
	var (
		files []*File
		trees []*ast.File
		tags  []Tag
	)
	for _, name := range slices.Concat(p.GoFiles, p.IgnoredGoFiles) {
		file, err := lib.parse(path.Join(folder, name))
		if err != nil {
			return nil, err
		}
		tags = append(tags, file.tags...)
		if slices.Contains(p.GoFiles, name) {
			files, trees = append(files, file), append(trees, file.tree)
		}
	}
	if !p.DepOnly && !slices.ContainsFunc(tags, Tag.leavesOut) {
		lib.Files, lib.Tags = append(lib.Files, files...), append(lib.Tags, tags...)
		if len(p.TestGoFiles)+len(p.XTestGoFiles) > 0 {
			lib.Tested = append(lib.Tested, folder)
		}
	}
	return (&types.Config{Importer: known}).Check(p.ImportPath, lib.positions, trees, &lib.info)
}

func (lib *Library) parse(path string) (*File, error) {
	text, err := os.ReadFile(filepath.Join(lib.Root, path))
	if err != nil {
		return nil, err
	}
	tree, err := parser.ParseFile(lib.positions, path, text, parser.ParseComments|parser.SkipObjectResolution)
	if err != nil {
		return nil, err
	}
	f := &File{Path: path, Package: tree.Name.Name, Text: text, tree: tree}
	f.tags = lib.readTags(f)
	return f, nil
}

func (lib *Library) line(at token.Pos) int { return lib.positions.Position(at).Line }
