package harness

import (
	"context"
	"crypto/sha256"
	"embed"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"

	"github.com/klauspost/cpuid/v2"

	"github.com/lockstep/lockstep/bench/peers/mpi"
	"github.com/lockstep/lockstep/combine"
	"github.com/lockstep/lockstep/ranks"
)

//go:embed c
var sharedSources embed.FS

// A Contestant runs jobs, and sleeps in between. Of those of one Kind, the fastest counts.
type Contestant[J Job] struct {
	Name, Kind string
	Can        func(J) bool // nil if it can run any
	Run        func(j J, count int) (Result, error)
}

// The kinds of contestant that every race has.
const (
	Ours     = "lockstep"
	Revision = "revision"
	MPI      = "mpi"
)

// A Field is all the contestants at one number of ranks. Ours is the first.
type Field[J Job] struct {
	Team        *ranks.Team
	Ranks       int
	Contestants []Contestant[J]
	Versions    []string
	Bare        *Process // two C threads, which measure the distance; nil if there are none

	dir       string // for pipes, and the C sources under c
	processes []*Process
}

// NewField makes a team of n ranks, and starts what measures the distance between them.
// The directory c of sources has the command's C programs. The caller stops the field.
func NewField[J Job](ctx context.Context, n int, sources fs.FS, log io.Writer) (*Field[J], error) {
	team, err := ranks.NewTeam(n)
	if err != nil {
		return nil, err
	}
	f := &Field[J]{Team: team, Ranks: team.Size()}
	if f.dir, err = os.MkdirTemp("", "race"); err == nil {
		err = errors.Join(os.CopyFS(f.dir, sharedSources), os.CopyFS(f.dir, sources))
	}
	if err != nil {
		f.Stop()
		return nil, err
	}
	if f.Bare, err = f.startBare(ctx); err != nil {
		fmt.Fprintf(log, "skipping the bare threads: %v\n", err)
	}
	return f, nil
}

// Stop ends every contestant.
func (f *Field[J]) Stop() {
	for _, p := range f.processes {
		p.stop()
	}
	_ = f.Team.Close()
	_ = os.RemoveAll(f.dir)
}

// Keep drops the rivals whose names and kinds do not match a regular expression.
func (f *Field[J]) Keep(pattern string) error {
	rivals, err := regexp.Compile(pattern)
	if err == nil {
		f.Contestants = slices.DeleteFunc(f.Contestants, func(c Contestant[J]) bool {
			return c.Name != Ours && !rivals.MatchString(c.Name) && !rivals.MatchString(c.Kind)
		})
	}
	return err
}

// Heading says where the race took place, and among whom.
func (f *Field[J]) Heading() string {
	return fmt.Sprintf("%s, %s. %v.\nPeers: %s. Built with %s.",
		cpuid.CPU.BrandName, combine.ISA(), f.Team.Placement(), strings.Join(f.Versions, ", "), runtime.Version())
}

// Machine is the heading in a few words.
func (f *Field[J]) Machine() string {
	return fmt.Sprintf("%d ranks on %s", f.Ranks, cpuid.CPU.BrandName)
}

// StartMPIs starts c/mpi.c on each library that can be had, and on which try succeeds. It calls add with each.
func (f *Field[J]) StartMPIs(ctx context.Context, libraries []mpi.Library, log io.Writer, try func(*Process) error, add func(name string, p *Process)) {
	for _, wanted := range libraries {
		var program, version string
		var p *Process
		library, err := wanted.Find(ctx, log)
		if err == nil {
			version = library.Name + " " + library.Version(ctx)
			program, err = f.Build("mpi.c", fmt.Sprint(library, version), func(source, program string) error { return library.Build(ctx, source, program) })
		}
		if err == nil {
			p, err = f.Start(f.Ranks, func(pipes string) *exec.Cmd { return library.Command(ctx, f.Ranks, program, pipes) })
		}
		if err == nil {
			err = try(p)
		}
		if err != nil {
			fmt.Fprintf(log, "skipping %s: %v\n", wanted.Name, err)
			continue
		}
		f.Versions = append(f.Versions, version)
		add(library.Name, p)
	}
}

// Compile builds one of the C files for this CPU, and returns the program.
func (f *Field[J]) Compile(ctx context.Context, compiler, flag, file string) (string, error) {
	version, _ := exec.CommandContext(ctx, compiler, "--version").Output() // if it is missing, the build says so
	return f.Build(file, fmt.Sprint(string(version), flag, cpuid.CPU.BrandName, cpuid.CPU.FeatureSet()), func(source, program string) error {
		return RunCommand(ctx, compiler, "-O3", "-march=native", flag, "-o", program, source, "-lm")
	})
}

// Build returns a program from the user's cache directory. It compiles one only if the
// C sources or the tools, as described, are new.
func (f *Field[J]) Build(file, tools string, compile func(source, program string) error) (string, error) {
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	key := sha256.New()
	fmt.Fprintln(key, file, tools)
	sources, _ := filepath.Glob(filepath.Join(f.dir, "c", "*"))
	for _, source := range sources {
		text, err := os.ReadFile(source)
		if err != nil {
			return "", err
		}
		key.Write(text)
	}
	program := filepath.Join(cache, "lockstep", "programs", fmt.Sprintf("%s-%.8x", strings.TrimSuffix(file, ".c"), key.Sum(nil)))
	if _, err := os.Stat(program); err == nil {
		return program, nil
	}
	if err := os.MkdirAll(filepath.Dir(program), 0o777); err != nil {
		return "", err
	}
	unfinished := fmt.Sprint(program, ".", os.Getpid()) // so that a race beside this one never runs half a program
	if err := compile(filepath.Join(f.dir, "c", file), unfinished); err != nil {
		return "", err
	}
	return program, os.Rename(unfinished, program)
}

// RunCommand runs a command, whose output is in its error if it fails.
func RunCommand(ctx context.Context, command ...string) error {
	if out, err := exec.CommandContext(ctx, command[0], command[1:]...).CombinedOutput(); err != nil {
		return fmt.Errorf("%q: %w\n%s", command, err, out)
	}
	return nil
}
