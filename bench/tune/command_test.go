//go:build unix

package main

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

// TestMain lets the test binary stand in for the tuner, which runs itself to time the mix.
func TestMain(m *testing.M) {
	if len(os.Args) > 1 && os.Args[1] == "-once" {
		main()
		return
	}
	m.Run()
}

func TestWrongUseIsExplained(t *testing.T) {
	t.Setenv("LOCKSTEP_TUNE", "")
	for want, args := range map[string][]string{
		`cannot start the command|no-such-command|not found`: {"--", "no-such-command"},
		`exit status 3|said generic|complained`:              {"-from", "generic", "--", "sh", "-c", "echo said $LOCKSTEP_TUNE; echo complain''ed >&2; exit 3"},
		`exit status 1|refused zen`:                          {"-from", "generic", "--", "sh", "-c", "case $LOCKSTEP_TUNE in zen*) echo refused $LOCKSTEP_TUNE; exit 1; esac"},
		`two runs take over -time 50ms`:                      {"-time", "50ms", "--", "sleep", "600"},
		`-time is 11s|needs 60 runs`:                         {"-time", "11s", "--", "sleep", "0.2"},
		`-time is -1s`:                                       {"-time", "-1s"},
		`cannot start from "zen9"|generic`:                   {"-from", "zen9"},
		`-ranks are for the mix`:                             {"-ranks", "3", "--", "true"},
	} {
		var out strings.Builder
		err := run(t.Context(), args, &out, io.Discard)
		for part := range strings.SplitSeq(want, "|") {
			if err == nil || !strings.Contains(err.Error(), part) || out.Len() > 0 {
				t.Errorf("%q: got %v after %q, want only an error with %q", args, err, &out, part)
			}
		}
	}
}

func TestAnInterruptEndsTheCommandsChildrenAndPrintsTheBest(t *testing.T) {
	dir := t.TempDir()
	await := func(name string) {
		for start := time.Now(); time.Since(start) < time.Minute; time.Sleep(time.Millisecond) {
			if _, err := os.Stat(filepath.Join(dir, name)); err == nil {
				return
			}
		}
		t.Errorf("the command's child never %s", name)
	}
	ctx, cancel := context.WithCancel(t.Context())
	go func() { await("began"); cancel() }()
	var out strings.Builder
	const script = `cd "$0"; (trap ': >ended; exit' TERM; sleep 100 & : >began; wait) & wait`
	err := run(ctx, []string{"-from", "zen2", "--", "sh", "-c", script, dir}, &out, io.Discard)
	if !errors.Is(err, errStopped) || !strings.HasSuffix(out.String(), "\nLOCKSTEP_TUNE=zen2\n") {
		t.Errorf("got %v after %q", err, &out)
	}
	await("ended")
}

func TestOnlyTheEndOfALongOutputIsKept(t *testing.T) {
	_, err := execute(t.Context(), []string{"sh", "-c", "yes | head -c 3000000; echo the''end; exit 1"}, "")
	if err == nil || !strings.HasSuffix(err.Error(), "theend\n") || len(err.Error()) > 3*tailBytes {
		t.Errorf("got %.100v", err)
	}
}

func TestTheMixTimesEveryCaseOnAnyNumberOfRanks(t *testing.T) {
	if testing.Short() {
		t.Skip("starts the test binary, which an emulator cannot")
	}
	for _, size := range []int{1, 2, 5} {
		result, err := mixProgram(size)(t.Context(), "generic,push=true")
		if err != nil || len(result) != len(mixCases()) {
			t.Fatalf("%d ranks: %d timings, and %v", size, len(result), err)
		}
		for _, timing := range result {
			if timing.Nanoseconds <= 0 {
				t.Errorf("%d ranks: got %+v", size, timing)
			}
		}
	}
	if _, err := mixProgram(1)(t.Context(), "zen9"); err == nil || !strings.Contains(err.Error(), `the row "zen9"`) {
		t.Errorf("a wrong value gave %v", err)
	}
}
