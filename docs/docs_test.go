// Package docs_test holds the manual to the code.
package docs_test

import (
	"cmp"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// prelude goes before a snippet that is only declarations.
const prelude = `package main
import (
	"context"; "errors"; "fmt"; "math"; "os"; "path/filepath"; "testing"
	"github.com/lockstep/lockstep/bench"
	"github.com/lockstep/lockstep/combine"
	"github.com/lockstep/lockstep/ranks"
	"github.com/lockstep/lockstep/topo"
)
func main() { _ = []any{context.TODO, errors.New, fmt.Sprint, math.Inf, os.Stat, filepath.Join, testing.Short, bench.Run, combine.ISA, ranks.Run, topo.Dims} }
`

// A snippet is a Go block, and the text block straight after it that gives its output.
var snippet = regexp.MustCompile("(?s)```go\n(.*?)```\n(?:\n```text\n(.*?)```)?")

func pages(t *testing.T) map[string]string {
	paths, _ := filepath.Glob("*.md")
	texts := map[string]string{}
	for _, path := range append(paths, "../README.md") {
		text, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		texts[path] = string(text)
	}
	return texts
}

func TestEverySnippetCompilesAndPrintsWhatItSays(t *testing.T) {
	if testing.Short() {
		t.Skip("runs the compiler")
	}
	count := 0
	for path, text := range pages(t) {
		for i, match := range snippet.FindAllStringSubmatch(text, -1) {
			count++
			code, want := match[1], match[2]
			if !strings.HasPrefix(code, "package ") {
				code = prelude + code
			}
			source, overlay := filepath.Join(t.TempDir(), "main.go"), filepath.Join(t.TempDir(), "overlay.json")
			replace, _ := json.Marshal(map[string]map[string]string{"Replace": {"snippet/main.go": source}})
			if os.WriteFile(source, []byte(code), 0o600) != nil || os.WriteFile(overlay, replace, 0o600) != nil {
				t.Fatal("cannot write the snippet")
			}
			got, err := exec.Command("go", "run", "-overlay", overlay, "./snippet").CombinedOutput()
			if err != nil || string(got) != want {
				t.Errorf("%s, snippet %d: %v, and got\n%swant\n%s", path, i+1, err, got, want)
			}
		}
	}
	if count == 0 {
		t.Error("no snippet was found")
	}
}

func TestEveryLinkLeadsSomewhere(t *testing.T) {
	link := regexp.MustCompile(`\]\(([^):#]*)(?:#([^)]*))?\)`)
	for path, text := range pages(t) {
		for _, match := range link.FindAllStringSubmatch(snippet.ReplaceAllString(text, ""), -1) {
			target := filepath.Join(filepath.Dir(path), cmp.Or(match[1], filepath.Base(path)))
			if _, err := os.Stat(target); err != nil {
				t.Errorf("%s: %v", path, err)
			} else if match[2] != "" && !slices.Contains(anchors(t, target), match[2]) {
				t.Errorf("%s: %s has no heading %q", path, target, match[2])
			}
		}
	}
}

// anchors returns the names that GitHub gives to a page's headings.
func anchors(t *testing.T, path string) (names []string) {
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	punctuation := regexp.MustCompile(`[^\pL\pN_-]`)
	for _, heading := range regexp.MustCompile(`(?m)^#+ (.*)`).FindAllStringSubmatch(string(text), -1) {
		names = append(names, punctuation.ReplaceAllString(strings.ToLower(strings.ReplaceAll(heading[1], " ", "-")), ""))
	}
	return names
}
