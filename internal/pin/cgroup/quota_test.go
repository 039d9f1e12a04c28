package cgroup

import (
	"io/fs"
	"math"
	"syscall"
	"testing"
	"testing/fstest"
	"time"
)

type files = map[string]string

// treeOf describes a machine. The files are under /sys/fs/cgroup.
func treeOf(membership, mounts string, limits files) fstest.MapFS {
	const others = "22 1 8:1 / / rw - ext4 /dev/sda1 rw\n23 22 0:5 / /dev rw - tmpfs  rw\n"
	tree := fstest.MapFS{
		"proc/self/cgroup":    {Data: []byte(membership + "\n")},
		"proc/self/mountinfo": {Data: []byte(others + mounts + "\n")},
	}
	for name, text := range limits {
		tree["sys/fs/cgroup/"+name] = &fstest.MapFile{Data: []byte(text + "\n")}
	}
	return tree
}

func mountV2(top string) string {
	return "30 22 0:26 " + top + " /sys/fs/cgroup rw,nosuid shared:4 master:1 - cgroup2 cgroup2 rw,nsdelegate"
}

// mountV1 has decoys before the real one: another controller, and version 2 without any.
func mountV1(top string) string {
	return "31 22 0:27 / /sys/fs/cgroup/cpuset rw - cgroup cgroup rw,cpuset\n" +
		"32 22 0:28 / /sys/fs/cgroup/unified rw - cgroup2 cgroup2 rw\n" +
		"33 22 0:29 " + top + " /sys/fs/cgroup/cpu,cpuacct rw - cgroup cgroup rw,cpu,cpuacct"
}

// limitsV1 gives quotas to groups, each with a period of 50 ms.
func limitsV1(quotas files) files {
	limits := files{"unified/cpu.max": "1 100", "cpuset/cpu.cfs_quota_us": "1", "cpuset/cpu.cfs_period_us": "100"}
	for dir, quota := range quotas {
		limits["cpu,cpuacct"+dir+"/cpu.cfs_quota_us"], limits["cpu,cpuacct"+dir+"/cpu.cfs_period_us"] = quota, "50000"
	}
	return limits
}

func TestTheQuotaIsTheTightestOfAGroupAndItsAncestors(t *testing.T) {
	none := math.Inf(1)
	for name, c := range map[string]struct {
		tree fstest.MapFS
		want float64
	}{
		"no /proc":             {fstest.MapFS{}, none},
		"nothing mounted":      {treeOf("0::/", "", files{"cpu.max": "1 2"}), none},
		"no limit":             {treeOf("0::/a", mountV2("/"), files{"a/cpu.max": "max 100000"}), none},
		"half a CPU":           {treeOf("0::/a/b", mountV2("/"), files{"a/b/cpu.max": "50000 100000", "a/cpu.max": "400000 100000"}), 0.5},
		"an ancestor":          {treeOf("0::/a/b/c", mountV2("/"), files{"a/b/cpu.max": "300000 100000", "a/cpu.max": "25000 10000"}), 2.5},
		"a sibling or a child": {treeOf("0::/a", mountV2("/"), files{"b/cpu.max": "1 2", "a/c/cpu.max": "1 2"}), none},
		"a namespace":          {treeOf("0::/", mountV2("/"), files{"cpu.max": "100000 100000"}), 1},
		"deep in a namespace":  {treeOf("0::/init.scope", mountV2("/"), files{"cpu.max": "150000 100000"}), 1.5},
		"outside a namespace":  {treeOf("0::/../b", mountV2("/"), files{"cpu.max": "1 2", "b/cpu.max": "1 2"}), none},
		"a mount from outside": {treeOf("0::/../b", mountV2("/.."), files{"b/cpu.max": "1 2"}), 0.5},
		"a subtree":            {treeOf("0::/pod/a", mountV2("/pod"), files{"a/cpu.max": "1 2", "pod/a/cpu.max": "1 4"}), 0.5},
		"another subtree":      {treeOf("0::/pod2", mountV2("/pod"), files{"cpu.max": "1 2"}), none},
		"an odd name":          {treeOf(`0::/a b\x2d:c/d`, mountV2(`/a\040b\134x2d:c`), files{"d/cpu.max": "1 2"}), 0.5},
		"nonsense":             {treeOf("junk\n0::/a/b", "junk - cgroup2\n"+mountV2("/"), files{"a/b/cpu.max": "5 0", "a/cpu.max": "x"}), none},
		"version 1, no limit":  {treeOf("3:cpuset:/\n2:cpu,cpuacct:/a\n0::/", mountV1("/"), limitsV1(files{"": "-1", "/a": "-1"})), none},
		"version 1, ancestor":  {treeOf("0::/\n3:cpuset:/z\n2:cpuacct,cpu:/a/b", mountV1("/"), limitsV1(files{"/a": "50000", "/a/b": "-1"})), 1},
		"version 1, container": {treeOf("2:cpu,cpuacct:/docker/f00", mountV1("/docker/f00"), limitsV1(files{"": "12500"})), 0.25},
	} {
		if got := newReader(c.tree).quota(time.Now(), 2); got != c.want {
			t.Errorf("%s: got %v, want %v", name, got, c.want)
		}
	}
}

// A watchedTree counts how often each file is opened, and can fail to open one.
type watchedTree struct {
	tree    fs.FS
	opened  map[string]int
	failing string
	failure error
}

func (w *watchedTree) Open(name string) (fs.File, error) {
	w.opened[name]++
	if name == w.failing {
		return nil, w.failure
	}
	return w.tree.Open(name)
}

func TestAQuotaIsSeldomReadButFollowsChanges(t *testing.T) {
	const limit = "sys/fs/cgroup/a/cpu.max"
	tree := treeOf("0::/a", mountV2("/"), files{"a/cpu.max": "1 1", "b/cpu.max": "7 1", "cpu.max": "9 1"})
	watched, now := &watchedTree{tree: tree, opened: map[string]int{}}, time.Now()
	r := newReader(watched)
	expect := func(what string, later time.Duration, procs int, want float64) {
		t.Helper()
		now = now.Add(later)
		if got := r.quota(now, procs); got != want {
			t.Errorf("%s: got %v, want %v", what, got, want)
		}
	}
	for range 2500 {
		expect("a steady quota", time.Millisecond, 2, 1)
	}
	if watched.opened[limit] != 3 || watched.opened["proc/self/mountinfo"] != 1 {
		t.Errorf("2,500 calls in 2.5 s opened %v", watched.opened)
	}
	tree[limit].Data = []byte("2 1")
	expect("a second later", time.Second, 2, 2)
	tree[limit].Data = []byte("3 1")
	expect("with a new GOMAXPROCS", 0, 3, 3)
	for _, watched.failing = range []string{limit, "proc/self/cgroup"} {
		watched.failure = syscall.EMFILE
		expect("with no descriptor for "+watched.failing, time.Second, 3, 3)
	}
	tree["proc/self/cgroup"].Data = []byte("0::/b")
	watched.failing = "proc/self/mountinfo"
	expect("moved, with no descriptor", time.Second, 3, 3)
	watched.failing, watched.failure = "sys/fs/cgroup/cpu.max", fs.ErrPermission
	expect("moved, under a hidden ancestor and on an earlier clock", -time.Hour, 3, 7)
}
