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
	failed     bool    // a file of the latest reading could not be read
}

func newReader(root fs.FS) *reader { return &reader{root: root, cpus: math.Inf(1)} }

// quota returns the cached quota. It reads again after cachedFor, or if GOMAXPROCS has changed, as when Go has seen a new quota.
// A reading that fails, as when no file descriptor is free, leaves the last answer.
func (r *reader) quota(now time.Time, procs int) float64 {
	r.mu.Lock()
	defer r.mu.Unlock()
	// The clock of a testing/synctest bubble is decades behind the real one.
	if now.Sub(r.readAt).Abs() >= cachedFor || procs != r.procs {
		r.readAt, r.procs, r.failed = now, procs, false
		if cpus := r.read(); !r.failed {
			r.cpus = cpus
		}
	}
	return r.cpus
}

// read returns the tightest quota of the groups.
func (r *reader) read() float64 {
	// A host can have thousands of mounts, so they are read only when the process has changed groups.
	if membership := r.text("proc/self/cgroup"); membership != r.membership {
		if mounts := r.text("proc/self/mountinfo"); !r.failed {
			r.membership, r.groups = membership, findGroups(membership, mounts)
		}
	}
	tightest := math.Inf(1)
	for _, g := range r.groups {
		tightest = min(tightest, r.quotaOf(g))
	}
	return tightest
}

// quotaOf divides a group's quota by its period. For no limit, version 1 says -1 and version 2 says max.
func (r *reader) quotaOf(g group) float64 {
	var quotaText, periodText string
	if g.version1 {
		quotaText, periodText = r.text(path.Join(g.dir, "cpu.cfs_quota_us")), r.text(path.Join(g.dir, "cpu.cfs_period_us"))
	} else {
		quotaText, periodText, _ = strings.Cut(r.text(path.Join(g.dir, "cpu.max")), " ")
	}
	quota, _ := strconv.ParseInt(quotaText, 10, 64)
	period, _ := strconv.ParseInt(periodText, 10, 64)
	if quota <= 0 || period <= 0 {
		return math.Inf(1)
	}
	return float64(quota) / float64(period)
}

// text takes a file to be empty if it is missing or forbidden. A root group has no limit file, nor has
// a group without the cpu controller, and a sandbox may hide a group's ancestors.
func (r *reader) text(name string) string {
	text, err := fs.ReadFile(r.root, name)
	if err != nil && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, fs.ErrPermission) {
		r.failed = true
	}
	return strings.TrimSpace(string(text))
}
