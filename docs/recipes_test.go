package docs_test

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// The page's snippets become one more file of the program in testdata/recipes.
func TestTheRecipesGiveTheSerialAnswers(t *testing.T) {
	if testing.Short() {
		t.Skip("runs the compiler")
	}
	code := strings.Replace(prelude, "func main()", "func _()", 1)
	for _, match := range snippet.FindAllStringSubmatch(pages(t)["recipes.md"], -1) {
		code += match[1]
	}
	source, overlay := filepath.Join(t.TempDir(), "recipes.go"), filepath.Join(t.TempDir(), "overlay.json")
	replace, _ := json.Marshal(map[string]map[string]string{"Replace": {"testdata/recipes/recipes.go": source}})
	if os.WriteFile(source, []byte(code), 0o600) != nil || os.WriteFile(overlay, replace, 0o600) != nil {
		t.Fatal("cannot write the recipes")
	}
	if got, err := exec.Command("go", "run", "-overlay", overlay, "./testdata/recipes").CombinedOutput(); err != nil || len(got) > 0 {
		t.Errorf("%v, and got\n%s", err, got)
	}
}
