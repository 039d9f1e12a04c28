package tuning

import (
	"cmp"
	"fmt"
	"math"
	"os"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"

	"github.com/klauspost/cpuid/v2"

	"github.com/lockstep/lockstep/internal/tuning/isa"
	"github.com/lockstep/lockstep/topo"
)

// Host is the machine that the program runs on.
var Host = Machine{topo.HostCaches(), cpuid.CPU.Has(cpuid.HYPERVISOR)}

// A reading is a value of LOCKSTEP_TUNE, and its row.
type reading struct {
	text string
	row  *Row
}

var lastReading atomic.Pointer[reading]

// Current returns this CPU's row, or the one that LOCKSTEP_TUNE gives. The caller must not change it.
func Current() (*Row, error) {
	text := os.Getenv("LOCKSTEP_TUNE")
	if last := lastReading.Load(); last != nil && last.text == text {
		return last.row, nil
	}
	row, err := Parse(text, Host)
	if err != nil {
		return nil, fmt.Errorf("LOCKSTEP_TUNE=%q: %w", text, err)
	}
	lastReading.Store(&reading{text, row})
	return row, nil
}

// Names returns those of the rows.
func Names() (names []string) {
	for _, m := range models {
		names = append(names, m.name)
	}
	return names
}

// Parse reads a row's name, fields, or both, as in "generic,push=true". With no name it starts from this CPU's row.
func Parse(text string, m Machine) (*Row, error) {
	settings, base := strings.FieldsFunc(text, func(c rune) bool { return c == ',' }), modelOf(&cpuid.CPU)
	if len(settings) > 0 && !strings.Contains(settings[0], "=") {
		i := slices.Index(Names(), strings.TrimSpace(settings[0]))
		if i < 0 {
			return nil, fmt.Errorf("the row %q is not one of %s; a field is given as name=value", settings[0], strings.Join(Names(), ", "))
		}
		base, settings = models[i], settings[1:]
	}
	row := base.row(m)
	for _, setting := range settings {
		name, value, _ := strings.Cut(setting, "=")
		if err := row.set(strings.TrimSpace(name), strings.TrimSpace(value)); err != nil {
			return nil, err
		}
	}
	row.OwnAhead = row.OwnAhead && isa.Chosen == isa.AVX512
	return &row, nil
}

func (r *Row) set(name, value string) error {
	var names []string
	for _, f := range reflect.VisibleFields(reflect.TypeFor[Row]()) {
		if f.Anonymous {
			continue
		}
		names = append(names, strings.ToLower(f.Name))
		if names[len(names)-1] == name {
			return setField(reflect.ValueOf(r).Elem().FieldByIndex(f.Index), name, f.Tag.Get("range"), value)
		}
	}
	return fmt.Errorf("the field %q is not one of %s; a row's name comes first", name, strings.Join(names, ", "))
}

func setField(field reflect.Value, name, bounds, value string) error {
	if field.Kind() == reflect.Bool {
		on, err := strconv.ParseBool(value)
		if err != nil {
			return fmt.Errorf("%s is %q, and must be true or false", name, value)
		}
		field.SetBool(on)
		return nil
	}
	least, most := 0, math.MaxInt
	_, _ = fmt.Sscan(bounds, &least, &most) // a field with no tag keeps those
	n, err := strconv.Atoi(value)
	if err != nil || n < least || n > most {
		return fmt.Errorf("%s is %q, and must be a whole number from %d to %d", name, value, least, most)
	}
	field.SetInt(int64(n))
	return nil
}

// KernelSets returns the instruction sets for collectives' kernels and for long ones, given the set for all others.
// If LOCKSTEP_TUNE is wrong they are this CPU's own, and the first team reports the error.
func KernelSets(set string) (forCollectives, forLong string) {
	tuned, _ := Current()
	row := cmp.Or(tuned, new(modelOf(&cpuid.CPU).row(Host)))
	narrowed := func(narrow bool) string {
		if narrow && set == isa.AVX512 {
			return isa.AVX2
		}
		return set
	}
	return narrowed(row.NarrowCollectives), narrowed(row.NarrowLong)
}
