package source

import (
	"bytes"
	"fmt"
	"go/ast"
	"regexp"
	"slices"
	"strings"
)

// A Kind says what a step is for.
type Kind string

// The kinds of step. All but Check are parts of a protocol.
const (
	Fence      Kind = "fence"
	Guard      Kind = "guard"
	WakeUp     Kind = "wake-up"
	Rendezvous Kind = "rendezvous"
	Lock       Kind = "lock"
	Handover   Kind = "handover" // of a message, or of the memory that carried it
	Atomic     Kind = "atomic"
	Check      Kind = "check"
)

var kinds = []Kind{Fence, Guard, WakeUp, Rendezvous, Lock, Handover, Atomic, Check}

// A Place is a line of the library.
type Place struct {
	Path string
	Line int
}

func (p Place) String() string { return fmt.Sprintf("%s:%d", p.Path, p.Line) }

// A Tag is one "step:" or "steps:" in a comment. It has a Kind or a Name.
type Tag struct {
	Place
	Kind Kind
	Name string

	ofCalls bool     // it says "steps:"
	within  ast.Decl // or nil
}

const none = "none"

func (t Tag) leavesOut() bool { return t.Kind == none }

var tagText = regexp.MustCompile(`^(steps?): (\S+)$`)

// readTags returns the tags of f, and complains of those that are malformed.
func (lib *Library) readTags(f *File) []Tag {
	var tags []Tag
	for _, group := range f.tree.Comments {
		for _, comment := range group.List {
			for part := range strings.SplitSeq(strings.TrimPrefix(comment.Text, "// "), "; ") {
				match := tagText.FindStringSubmatch(part)
				if match == nil {
					break
				}
				if tag, fault := lib.newTag(f, comment, match[1] == "steps", match[2]); fault != "" {
					lib.complain("%v: the tag %q %s", tag.Place, part, fault)
				} else {
					tags = append(tags, tag)
				}
			}
		}
	}
	return tags
}

func (lib *Library) newTag(f *File, comment *ast.Comment, ofCalls bool, word string) (tag Tag, fault string) {
	at := lib.positions.Position(comment.Pos())
	tag = Tag{Place: Place{f.Path, at.Line}, ofCalls: ofCalls}
	for _, declaration := range f.tree.Decls {
		if declaration.Pos() < comment.Pos() {
			tag.within = declaration
		}
	}
	code := f.Text[at.Offset-at.Column+1 : at.Offset]
	switch {
	case len(bytes.Trim(code, " \t{}()")) == 0:
		return tag, "has no code on its line"
	case slices.Contains(kinds, Kind(word)), word == none && ofCalls && at.Line == lib.line(f.tree.Package):
		tag.Kind = Kind(word)
	case strings.Contains(word, ".") && !ofCalls:
		tag.Name = word
	default:
		return tag, fmt.Sprintf("has none of the kinds %v", kinds)
	}
	return tag, ""
}
