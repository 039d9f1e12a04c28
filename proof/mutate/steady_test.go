package main

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"testing"

	"github.com/lockstep/lockstep/proof/source"
)

func TestEachSteadyNameChoosesATest(t *testing.T) {
	needTools(t)
	lib, err := source.Read(t.Context(), "../..")
	if err != nil {
		t.Fatal(err)
	}
	declaration := regexp.MustCompile(`(?m)^func (Test\w+)\(`)
	var names []string
	for _, folder := range lib.Tested {
		files, _ := filepath.Glob(filepath.Join("..", "..", folder, "*_test.go")) // the pattern is well formed
		for _, file := range files {
			text, err := os.ReadFile(file)
			if err != nil {
				t.Fatal(err)
			}
			for _, match := range declaration.FindAllStringSubmatch(string(text), -1) {
				names = append(names, folder+"."+match[1])
			}
		}
	}
	for _, beginning := range steadyTests {
		if !slices.ContainsFunc(names, startingWith([]string{beginning}).MatchString) {
			t.Errorf("no test's name starts with %s", beginning)
		}
	}
}
