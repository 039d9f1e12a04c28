package mpitest

import (
	"context"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"time"
)

// grace is how long a launcher has to end its processes before it is killed.
const grace = 5 * time.Second

// Command returns a command that launches a program as several processes. They are
// bound to no CPU, may outnumber the CPUs, and run in a new network namespace with
// only loopback up. The entries of env override all others. When ctx ends, so does
// the command's process group, and the launcher takes its processes with it.
func (m MPI) Command(ctx context.Context, processes int, over Transport, env []string, program string, args ...string) *exec.Cmd {
	k := kinds[m.Kind]
	namespaces := []string{"--net"}
	if os.Geteuid() != 0 {
		namespaces = append(namespaces, "--user", "--map-root-user")
	}
	cmd := exec.CommandContext(ctx, "unshare", slices.Concat(
		namespaces,
		[]string{"sh", "-c", `ip link set lo up && exec "$@"`, "sh", m.Launcher},
		strings.Fields(k.args),
		[]string{"-n", strconv.Itoa(processes), program},
		args,
	)...)

	// A library that the user chose for other work would not suit every launcher.
	cmd.Env = append(os.Environ(), "LOCKSTEP_MPI=")
	for setting := range strings.FieldsSeq(k.env + " " + k.over[over]) {
		cmd.Env = append(cmd.Env, strings.Replace(setting, "=PREFIX", "="+m.prefix, 1))
	}
	cmd.Env = append(cmd.Env, env...)

	endAsGroup(cmd)
	cmd.WaitDelay = grace
	return cmd
}
