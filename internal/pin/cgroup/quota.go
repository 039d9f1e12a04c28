// Package cgroup reads the CPU time that Linux's control groups allow the process.
//
// GOMAXPROCS does not tell: Go rounds the quota up, never goes below 2, and looks only at the
// process's own group, whose ancestors limit it too.
package cgroup

import (
	"errors"
	"io/fs"
	"math"
	"os"
	"path"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"time"
)

// Quota returns the quota in CPUs, such as 1.5, or +Inf if there is none.
func Quota() float64 {
	if runtime.GOOS != "linux" {
		return math.Inf(1)
	}
	return host.quota(time.Now(), runtime.GOMAXPROCS(0))
}

var host = newReader(os.DirFS("/"))

// cachedFor is how long a reading is reused. One takes tens of microseconds, and a container can
// be resized while it runs.
const cachedFor = time.Second

// A reader reads the quota from a tree that is rooted where / would be, and caches it.
type reader struct {
	root fs.FS

	mu         sync.Mutex // guards the rest
	cpus       float64
	readAt     time.Time
	procs      int     // GOMAXPROCS at readAt
	membership string  // the text of /proc/self/cgroup, from which groups was made
	groups     []group // the process's own, and its ancestors
}

func newReader(root fs.FS) *reader { return &reader{root: root, cpus: math.Inf(1)} }

// quota returns the cached quota. It reads again after cachedFor, or if GOMAXPROCS has changed, as when Go has seen a new quota.
// A reading that fails, as when no file descriptor is free, leaves the last answer.
func (r *reader) quota(now time.Time, procs int) float64 {
	r.mu.Lock()
	defer r.mu.Unlock()
	// The clock of a testing/synctest bubble is decades behind the real one.
	if now.Sub(r.readAt).Abs() >= cachedFor || procs != r.procs {
		r.readAt, r.procs = now, procs
		if cpus, err := r.read(); err == nil {
			r.cpus = cpus
		}
	}
	return r.cpus
}

// read returns the tightest quota of the groups.
func (r *reader) read() (float64, error) {
	membership, err := r.text("proc/self/cgroup")
	if err != nil {
		return 0, err
	}
	if membership != r.membership { // a host can have thousands of mounts, so they are seldom read
		mounts, err := r.text("proc/self/mountinfo")
		if err != nil {
			return 0, err
		}
		r.membership, r.groups = membership, findGroups(membership, mounts)
	}
	tightest := math.Inf(1)
	for _, g := range r.groups {
		limit, err := r.limitOf(g)
		if err != nil {
			return 0, err
		}
		tightest = min(tightest, cpusIn(limit))
	}
	return tightest, nil
}

// limitOf returns a group's quota and period, with a space between them.
func (r *reader) limitOf(g group) (string, error) {
	if !g.version1 {
		return r.text(path.Join(g.dir, "cpu.max"))
	}
	quota, quotaErr := r.text(path.Join(g.dir, "cpu.cfs_quota_us"))
	period, periodErr := r.text(path.Join(g.dir, "cpu.cfs_period_us"))
	return quota + " " + period, errors.Join(quotaErr, periodErr)
}

// cpusIn divides a quota by its period. For no limit, version 1 says -1 and version 2 says max.
func cpusIn(limit string) float64 {
	quotaText, periodText, _ := strings.Cut(limit, " ")
	quota, _ := strconv.ParseInt(quotaText, 10, 64)
	period, _ := strconv.ParseInt(periodText, 10, 64)
	if quota <= 0 || period <= 0 {
		return math.Inf(1)
	}
	return float64(quota) / float64(period)
}

// text takes a file to be empty if it is missing or forbidden. A root group has no limit file, nor has
// a group without the cpu controller, and a sandbox may hide a group's ancestors.
func (r *reader) text(name string) (string, error) {
	text, err := fs.ReadFile(r.root, name)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission) {
		return "", nil
	}
	return strings.TrimSpace(string(text)), err
}
