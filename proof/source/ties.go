package source

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// A Tie says that under the macro Fault, a model lacks the line at Place.
type Tie struct {
	Model, Fault string
	Place
}

// A tieReader keeps the books while the models are read.
type tieReader struct {
	*Library
	tags  map[string]Tag  // by name
	named map[string]bool // by some model
}

// readModels finds the ties, and complains where the models and the tags differ.
func (lib *Library) readModels() error {
	r := tieReader{lib, map[string]Tag{}, map[string]bool{}}
	for _, tag := range lib.Tags {
		if first, taken := r.tags[tag.Name]; taken {
			lib.complain("%v: the tag %s is also at %v", tag.Place, tag.Name, first.Place)
		} else if tag.Name != "" {
			r.tags[tag.Name] = tag
		}
	}
	entries, err := os.ReadDir(filepath.Join(lib.Root, "proof"))
	if err != nil {
		return err
	}
	for _, entry := range entries {
		if model, ok := strings.CutSuffix(entry.Name(), ".pml"); ok {
			text, err := os.ReadFile(filepath.Join(lib.Root, "proof", entry.Name()))
			if err != nil {
				return err
			}
			r.readModel(model, string(text))
		}
	}
	r.checkCover()
	return nil
}

var (
	faultsLine = regexp.MustCompile(`(?m)^ \* Faults:(.*)$`)
	stepsList  = regexp.MustCompile(`(?m)^ \* Steps:(.*(?:\n \*  +\S.*)*)`) // an indented line continues it
	comment    = regexp.MustCompile(`(?s)/\*.*?\*/`)
	word       = regexp.MustCompile(`\w+`)
)

func (r tieReader) readModel(model, text string) {
	header, body, _ := strings.Cut(strings.ReplaceAll(text, "\r", ""), "*/")
	var listed []string
	for _, line := range faultsLine.FindAllStringSubmatch(header, -1) {
		listed = append(listed, strings.Fields(line[1])...)
	}
	used := word.FindAllString(comment.ReplaceAllString(body, " "), -1)
	for _, fault := range listed {
		if !slices.Contains(used, fault) {
			r.complain("proof/%s.pml does not use the fault %s", model, fault)
		}
	}
	for _, list := range stepsList.FindAllStringSubmatch(header, -1) {
		r.readList(model, strings.Fields(strings.ReplaceAll(list[1], "\n *", "")), listed)
	}
}

// readList reads entries such as name=FAULT,FAULT. Listed are the model's faults.
func (r tieReader) readList(model string, entries, listed []string) {
	var earlier []Tag
	for _, entry := range entries {
		name, faults, _ := strings.Cut(entry, "=")
		tag, ok := r.tags[name]
		if !ok {
			r.complain("proof/%s.pml names %s, and no line has that tag", model, name)
			continue
		}
		r.named[name] = true
		for _, other := range earlier {
			if other.within == tag.within && other.Line > tag.Line {
				r.complain("%v: %s comes before %s, but after it in proof/%s.pml", tag.Place, name, other.Name, model)
			}
		}
		earlier = append(earlier, tag)
		for _, fault := range word.FindAllString(faults, -1) {
			if !slices.Contains(listed, fault) {
				r.complain("proof/%s.pml has no Faults line that lists %s", model, fault)
			}
			r.Ties = append(r.Ties, Tie{model, fault, tag.Place})
		}
	}
}

// checkCover complains of what the models leave out. A fence needs one, because a
// test notices its lack only by luck.
func (r tieReader) checkCover() {
	for _, tag := range r.Tags {
		if tag.Name != "" && !r.named[tag.Name] {
			r.complain("%v: no model names the tag %s", tag.Place, tag.Name)
		}
	}
	for _, step := range r.Steps {
		if step.Kind == Fence && !slices.ContainsFunc(r.Ties, func(t Tie) bool { return t.Place == step.Place }) {
			r.complain("no model has a fault for the %v", step)
		}
	}
}
