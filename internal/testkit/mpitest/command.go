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
	return m.command(ctx, `ip link set lo up && exec "$@"`, "lo", processes, over, env, append([]string{program}, args...))
}

// Launch returns the words that launch a program. They are for a process that Command has
// started, which is in its namespace already.
func (m MPI) Launch(processes int) []string {
	return slices.Concat([]string{m.Launcher}, strings.Fields(kinds[m.Kind].args), []string{"-n", strconv.Itoa(processes)})
}

// twoHosts joins its own network namespace to a second by a veth pair. The launcher starts
// every process in the first, and onSecondHost then moves the odd ones.
const twoHosts = `set -e
unshare --net sleep 3600 &
export SECOND_HOST=$!
trap 'kill $SECOND_HOST' EXIT
while [ "$(readlink /proc/$SECOND_HOST/ns/net)" = "$(readlink /proc/$$/ns/net)" ]; do sleep 0.01; done
ip link add wire type veth peer name wire netns $SECOND_HOST
up() { echo "ip link set lo up; ip address add 10.9.9.$1/24 dev wire; ip link set wire up"; }
sh -c "$(up 1)"
nsenter --net --target $SECOND_HOST sh -c "$(up 2)"
until ip link show wire | grep -q 'state UP' && nsenter --net --target $SECOND_HOST ip link show wire | grep -q 'state UP'; do sleep 0.05; done
"$@"
echo "bytes between the hosts: $(sed -n 's/^ *wire: *\([0-9]*\).*/\1/p' /proc/$$/net/dev)"`

// onSecondHost wraps each process, and moves an odd one to the second namespace.
// The launcher's own channel to a process is an open file, which goes with it. UCX finds its
// devices in /sys, so each process mounts that afresh, for itself alone.
const onSecondHost = `set -- unshare --mount sh -c 'mount -t sysfs sysfs /sys && exec "$@"' sh "$@"
[ $((PMI_RANK % 2)) = 0 ] || set -- nsenter --net --target $SECOND_HOST "$@"
exec "$@"`

// CommandOnTwoHosts is Command over TCP, with every other process in a second network namespace.
// It needs one of the MPICH family. Its last line says how many bytes the first namespace received.
func (m MPI) CommandOnTwoHosts(ctx context.Context, processes int, program string, args ...string) *exec.Cmd {
	return m.command(ctx, twoHosts, "wire", processes, TCP, nil, append([]string{"sh", "-c", onSecondHost, "sh", program}, args...))
}

// command has a shell script set up the network, in which data goes through this device, and start the launcher.
func (m MPI) command(ctx context.Context, script, device string, processes int, over Transport, env, program []string) *exec.Cmd {
	k := kinds[m.Kind]
	namespaces := []string{"--net"}
	if os.Geteuid() != 0 {
		namespaces = append(namespaces, "--user", "--map-root-user")
	}
	cmd := exec.CommandContext(ctx, "unshare", slices.Concat(
		namespaces,
		[]string{"sh", "-c", script, "sh"},
		m.Launch(processes),
		program,
	)...)

	// A library that the user chose for other work would not suit every launcher.
	cmd.Env = append(os.Environ(), "LOCKSTEP_MPI=")
	for setting := range strings.FieldsSeq(k.env + " " + k.over[over]) {
		cmd.Env = append(cmd.Env, strings.NewReplacer("=PREFIX", "="+m.prefix, "=DEVICE", "="+device).Replace(setting))
	}
	cmd.Env = append(cmd.Env, env...)

	endAsGroup(cmd)
	cmd.WaitDelay = grace
	return cmd
}
