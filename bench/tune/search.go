package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"time"
)

const (
	usualBudget = 3 * time.Minute
	// fewestRuns can choose among the rows and confirm one. Fields need runsForFields.
	fewestRuns, runsForFields = 60, 200
	// mostRuns ends a phase early for a very short command.
	mostRuns = 2000
)

// errStopped says that the user interrupted the search, or that a run outlasted the budget.
var errStopped = errors.New("stopped early")

// A search looks for the best value of LOCKSTEP_TUNE for a program.
type search struct {
	program
	from     string        // the value to beat
	budget   time.Duration // 0 leaves it to the search
	hideRows bool
	random   *rand.Rand
	log      io.Writer

	runTime  time.Duration
	lastLine time.Time // of progress
}

// A finding is the best value of a search, and how it did against the first in runs that had no part in choosing it.
// The runs that chose it would flatter it, since the best of many values is also the luckiest.
type finding struct {
	value string
	verdict
}

// tune chooses a row, then changes its fields, and then confirms the result. With an error it returns the best so far.
func (s *search) tune(ctx context.Context) (found finding, err error) {
	start := time.Now()
	found.value = s.from
	if err := s.plan(ctx); err != nil {
		return found, err
	}
	ctx, cancel := context.WithDeadlineCause(ctx, start.Add(s.budget), fmt.Errorf("a run outlasted the %v", s.budget))
	defer cancel()
	until := func(percent time.Duration) phase { return s.phase(s.budget/100*percent - time.Since(start)) }
	rowsEnd, fieldsEnd := time.Duration(20), time.Duration(80)
	if s.budget < runsForFields*s.runTime {
		rowsEnd, fieldsEnd = 60, 60
	}
	if !s.hideRows {
		// Some row has to be taken, so a slight lead will do.
		if found.value, err = s.choose(ctx, "trying rows", [][]string{rowLevels(s.from)}, 1, until(rowsEnd)); err != nil {
			return found, err
		}
	}
	if s.hideRows || fieldsEnd > rowsEnd {
		// Among a hundred levels, a smaller lead is mostly luck.
		if found.value, err = s.choose(ctx, "trying fields", fieldLevels(found.value, s.hideRows), 2.5, until(fieldsEnd)); err != nil {
			return found, err
		}
	}
	if found.value != s.from {
		found.verdict, err = s.race(ctx, "confirming", found.value, s.from, until(100))
	}
	if time.Since(start) >= s.budget && found.pairs > 0 {
		err = nil // only the last run was cut short
	}
	return found, err
}

// plan finds how long a run takes, and settles the budget.
func (s *search) plan(ctx context.Context) error {
	if s.budget > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, s.budget)
		defer cancel()
	}
	fmt.Fprintln(s.log, "timing two first runs under", setting(s.from))
	s.runTime = math.MaxInt64
	for range 2 { // the first may fill caches, or compile
		start := time.Now()
		if _, err := s.run(ctx, s.from); errors.Is(err, context.DeadlineExceeded) {
			return fmt.Errorf("two runs take over -time %v, and the search needs %d", s.budget, fewestRuns)
		} else if err != nil {
			return err
		}
		s.runTime = min(s.runTime, time.Since(start))
	}
	least := (fewestRuns * s.runTime).Truncate(time.Second) + time.Second
	if s.budget == 0 {
		s.budget = max(usualBudget, least)
	} else if s.budget < fewestRuns*s.runTime {
		return fmt.Errorf("-time is %v, but the search needs %d runs: give it %v, or a shorter command", s.budget, fewestRuns, least)
	}
	fmt.Fprintf(s.log, "a run takes %v, and the search up to %v\n", s.runTime.Round(100*time.Microsecond), s.budget)
	if s.runTime < 20*time.Millisecond {
		fmt.Fprintln(s.log, "much of so short a run is the start of its process, so a longer one would show more")
	}
	if s.budget < runsForFields*s.runTime && !s.hideRows {
		fmt.Fprintf(s.log, "that is enough for whole rows only; single fields need -time %v\n", (runsForFields*s.runTime).Truncate(time.Second)+time.Second)
	}
	return nil
}

// run runs the program once.
func (s *search) run(ctx context.Context, value string) (sample, error) {
	result, err := s.program(ctx, value)
	if ctx.Err() != nil {
		return nil, fmt.Errorf("%w: %w", errStopped, context.Cause(ctx))
	}
	return result, err
}

// A phase returns the share of itself that is over after so many runs. At 1 there is no time for another.
type phase func(runs int) float64

// phase returns one that starts now.
func (s *search) phase(length time.Duration) phase {
	start := time.Now()
	return func(runs int) float64 {
		return max(float64(time.Since(start)+s.runTime)/float64(max(1, length)), float64(runs)/mostRuns)
	}
}

// choose returns the best levels of the factors as one value. Each has beaten its level 0 by a margin of standard errors.
func (s *search) choose(ctx context.Context, doing string, factors [][]string, margin float64, over phase) (string, error) {
	m := newModel(factors)
	value := func(c choice) string {
		var settings []string
		for f, level := range c {
			if setting := factors[f][level]; setting != "" {
				settings = append(settings, setting)
			}
		}
		return strings.Join(settings, ",")
	}
	var choices []choice
	var samples []sample
	for over(len(samples)) < 1 {
		// It starts at random, and narrows. A fifth stays random, in case a level that lost pays beside the winners.
		c := m.draw(s.random, max(0.2, 1-1.5*over(len(samples))))
		result, err := s.run(ctx, value(c))
		if err != nil {
			return value(m.best(margin)), err
		}
		if i, ratio := partner(result, samples); i >= 0 {
			m.pairs = append(m.pairs, pair{c, choices[i], ratio})
			m.fit()
		}
		choices, samples = append(choices, c), append(samples, result)
		s.show(doing, over(len(samples)), fmt.Sprintf("run %d, best so far %s", len(samples), setting(value(m.best(margin)))))
	}
	return value(m.best(margin)), nil
}

// race runs a value and its rival by turns, and judges the value. No run is in two pairs, so the pairs are independent.
func (s *search) race(ctx context.Context, doing, value, rival string, over phase) (verdict, error) {
	var logs []float64
	var unpaired [2][]sample
	for runs, side := 0, 0; over(runs) < 1; runs++ {
		if side = 1 - side; runs%2 == 0 {
			side = s.random.IntN(2) // lest going first be worth something
		}
		result, err := s.run(ctx, [2]string{value, rival}[side])
		if err != nil {
			return judge(logs), err
		}
		if i, ratio := partner(result, unpaired[1-side]); i >= 0 {
			logs = append(logs, [2]float64{-ratio, ratio}[side])
			unpaired[1-side] = slices.Delete(unpaired[1-side], i, i+1)
		} else {
			unpaired[side] = append(unpaired[side], result)
		}
		s.show(doing, over(runs+1), fmt.Sprintf("pair %d", len(logs)))
	}
	return judge(logs), nil
}

// show prints a line of progress, unless the last one is fresh.
func (s *search) show(doing string, share float64, state string) {
	if time.Since(s.lastLine) >= min(5*time.Second, s.budget/20) {
		s.lastLine = time.Now()
		fmt.Fprintf(s.log, "%s, %.0f%%: %s\n", doing, 100*min(1, share), state)
	}
}
