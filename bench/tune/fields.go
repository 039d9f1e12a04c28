package main

import (
	"fmt"
	"math"
	"reflect"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/internal/tuning"
)

// fields are those of a row. The tuner knows none by name, and leaves their ranges to tuning.Parse.
var fields = slices.DeleteFunc(reflect.VisibleFields(reflect.TypeFor[tuning.Row]()), func(f reflect.StructField) bool { return f.Anonymous })

// rowOf returns the row of a value of LOCKSTEP_TUNE, or nil if the value is wrong.
func rowOf(value string) *tuning.Row {
	row, _ := tuning.Parse(value, tuning.Host)
	return row
}

func fieldOf(value string, f reflect.StructField) reflect.Value {
	return reflect.ValueOf(*rowOf(value)).FieldByIndex(f.Index)
}

// rowName returns the name of the row that a value starts from.
func rowName(value string) string {
	names := tuning.Names()
	if first, _, _ := strings.Cut(value, ","); slices.Contains(names, first) {
		return first
	}
	return names[slices.IndexFunc(names, func(name string) bool { return *rowOf(name) == *rowOf("") })]
}

// distinct returns the settings that are right after a prefix, and that give another row than those before them.
func distinct(prefix string, settings []string) (kept []string) {
	seen := map[tuning.Row]bool{}
	for _, setting := range settings {
		if row := rowOf(prefix + "," + setting); row != nil && !seen[*row] {
			seen[*row], kept = true, append(kept, setting)
		}
	}
	return kept
}

// rowLevels returns a value, and then the table's other rows.
func rowLevels(from string) []string { return distinct("", append([]string{from}, tuning.Names()...)) }

// fieldLevels returns factors: the value itself, which is fixed, and then the settings to try for each field.
func fieldLevels(from string, hideRows bool) [][]string {
	factors := [][]string{{from}}
	for _, f := range fields {
		name := strings.ToLower(f.Name) + "="
		settings := []string{"", name + "false", name + "true"}
		if now := fieldOf(from, f); now.CanInt() {
			for _, n := range numbers(now.Int(), rowOf(name+"1024") != nil) {
				settings = append(settings, fmt.Sprint(name, n))
			}
		}
		if !hideRows {
			for _, row := range tuning.Names() {
				settings = append(settings, fmt.Sprint(name, fieldOf(row, f)))
			}
		}
		factors = append(factors, distinct(from, settings))
	}
	return factors
}

// numbers returns those to try in place of n. A field whose range is too small for a size is a count.
func numbers(n int64, isSize bool) []int64 {
	switch {
	case !isSize:
		return []int64{0, 1, 3, 6}
	case n == 0 || n == math.MaxInt: // it is always or never, which gives no scale
		return []int64{0, 2 << 10, 16 << 10, 64 << 10, 256 << 10, 4 << 20, math.MaxInt}
	}
	return []int64{0, n / 4, n / 2, 2 * n, 4 * n}
}

// rowSource returns a value as a function for internal/tuning/rows.go.
func rowSource(value string) string {
	var text strings.Builder
	base, m := rowName(value), tuning.Host
	fmt.Fprintf(&text, "// tuned is for %s, with caches of %d, %d and %d KiB.\n", tuning.CPU(), m.L1>>10, m.L2>>10, m.L3>>10)
	fmt.Fprintf(&text, "func tuned(m Machine) Row {\n\tr := %s(m)\n", base)
	for _, f := range fields {
		if x := fieldOf(value, f); !x.Equal(fieldOf(base, f)) {
			fmt.Fprintf(&text, "\tr.%s = %s\n", f.Name, strings.Replace(fmt.Sprint(x), fmt.Sprint(math.MaxInt), "never", 1))
		}
	}
	return text.String() + "\treturn r\n}\n"
}
