package mpi

import (
	"fmt"
	"hash/fnv"
	"os"
	"slices"
	"strconv"
	"strings"
)

// A launcher's variables pass to every descendant of the process that it starts, and only one
// of them can join. It is the first that imports this package: a shell or a wrapper above it does not.
//
// That process claims the launch as it starts, since it may have children before it joins.
// It writes the launch's name and its own id in an environment variable. A descendant that
// finds another's claim runs alone. An exec keeps the id, and so the claim. A new launch
// that a descendant starts has another name, or else another socket.
const claimsVariable = "LOCKSTEP_LAUNCH"

// inherited names the launches in the environment that belong to an ancestor of this process.
var inherited = claimLaunches()

// claimLaunches claims the launches that no ancestor has, and returns the others.
func claimLaunches() (inherited []string) {
	inherited, claims := divideLaunches(launchesIn(os.Getenv), inheritedSocket(), os.Getenv(claimsVariable), os.Getpid())
	setClaims(claims)
	return inherited
}

// divideLaunches returns the launches that others have claimed, and the claims with those of
// process pid added. A claim is a word of the form name@id. socket is PMI_FD's name, or "".
func divideLaunches(launches []launch, socket, claims string, pid int) (inherited []string, _ string) {
	words, own := strings.Fields(claims), "@"+strconv.Itoa(pid)
	taken := func(name string) bool {
		return slices.ContainsFunc(words, func(word string) bool { return strings.HasPrefix(word, name+"@") && word != name+own })
	}
	claim := func(name string) {
		if !slices.Contains(words, name+own) {
			words = append(words, name+own)
		}
	}
	for _, l := range launches {
		switch {
		case l.by.socket && socket != "" && !taken(socket):
			claim(socket)
			claim(l.name())
		case taken(l.name()):
			inherited = append(inherited, l.name())
		default:
			claim(l.name())
		}
	}
	return inherited, strings.Join(words, " ")
}

// name identifies one process of one launch. Two launches that agree in [launcher.job] get the same names.
func (l launch) name() string {
	h := fnv.New64a()
	fmt.Fprintln(h, l, l.job)
	return strconv.FormatUint(h.Sum64(), 36)
}

// spendClaim gives this process's claims to process 0, which does not exist. Join calls it, since
// a launch can be joined only once, and a program that this one execs would keep the id.
func spendClaim() {
	const nobody = "@0 "
	setClaims(strings.ReplaceAll(os.Getenv(claimsVariable)+" ", "@"+strconv.Itoa(os.Getpid())+" ", nobody))
}

func setClaims(claims string) {
	if claims = strings.TrimSpace(claims); claims != "" {
		_ = os.Setenv(claimsVariable, claims) // It fails only for a NUL, and there is none.
	}
}
