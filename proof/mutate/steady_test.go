package main

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

func TestEachSteadyNameChoosesATest(t *testing.T) {
	declaration := regexp.MustCompile(`(?m)^func (Test\w+)\(`)
	for _, beginning := range steadyTests {
		folder, _, _ := strings.Cut(beginning, ".")
		files, _ := filepath.Glob(filepath.Join("..", "..", folder, "*_test.go")) // the pattern is well formed
		var names []string
		for _, file := range files {
			text, err := os.ReadFile(file)
			if err != nil {
				t.Fatal(err)
			}
			for _, match := range declaration.FindAllStringSubmatch(string(text), -1) {
				names = append(names, folder+"."+match[1])
			}
		}
		if !slices.ContainsFunc(names, startingWith([]string{beginning}).MatchString) {
			t.Errorf("no test's name starts with %s", beginning)
		}
	}
}
