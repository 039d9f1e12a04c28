//go:build linux

// Command instructions counts the instructions that one rank of two runs in a call,
// with its peer already there and all checks on. It fails if a call is over its budget.
//
// It runs a copy of itself under ptrace and steps through the call, so it needs no
// hardware counters, and a busy machine does not change the count.
package main

import (
	"cmp"
	"flag"
	"fmt"
	"io"
	"maps"
	"os"
	"regexp"
	"runtime"
	"slices"
)

// The traced thread is the main one, and a tracer must stay on one thread too.
func init() { runtime.LockOSThread() }

func main() {
	only := flag.String("calls", "", "`regexp` that selects calls")
	verbose := flag.Bool("v", false, "list each call's instructions by function")
	traced := flag.Bool("traced", false, "be the copy that is traced")
	flag.Parse()
	selected, err := regexp.Compile(*only)
	if err == nil {
		// The first call is empty, and shows what the marks around a call cost.
		chosen := slices.Concat(calls[:1], slices.DeleteFunc(calls[1:], func(c call) bool { return !selected.MatchString(c.name) }))
		if *traced {
			err = play(chosen)
		} else {
			err = report(os.Stdout, chosen, *only, *verbose)
		}
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "instructions:", err)
		os.Exit(1)
	}
}

func report(out io.Writer, chosen []call, only string, verbose bool) error {
	paths, err := trace("-traced", "-calls", only)
	if err != nil {
		return err
	}
	// A sample is longer if the rank's ticker falls in it, or if the peer has dozed off.
	shortest := func(i int) path {
		return slices.MinFunc(paths[i*samples:][:samples], func(a, b path) int { return len(a) - len(b) })
	}
	var over []string
	for i, c := range chosen[1:] {
		count := len(shortest(i+1)) - len(shortest(0))
		fmt.Fprintf(out, "%-28s %5d", c.name, count)
		if runtime.GOARCH == "amd64" {
			fmt.Fprintf(out, " of %d", c.budget)
			if count > c.budget {
				over = append(over, c.name)
			}
		}
		fmt.Fprintln(out)
		if verbose {
			shortest(i+1).list(out, shortest(0))
		}
	}
	if over != nil {
		return fmt.Errorf("over budget: %q", over)
	}
	return nil
}

// list prints the instructions in each function, less those of the marks.
func (p path) list(out io.Writer, marks path) {
	counts := map[string]int{}
	for sign, pcs := range map[int]path{1: p, -1: marks} {
		for _, pc := range pcs {
			counts[runtime.FuncForPC(pc).Name()] += sign
		}
	}
	for _, name := range slices.SortedFunc(maps.Keys(counts), func(a, b string) int { return cmp.Or(counts[b]-counts[a], cmp.Compare(a, b)) }) {
		if counts[name] > 0 {
			fmt.Fprintf(out, "    %4d %s\n", counts[name], name)
		}
	}
}
