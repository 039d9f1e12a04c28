package cgroup

import (
	"path"
	"slices"
	"strings"
)

// A group is a directory that may hold a CPU limit.
type group struct {
	dir      string // relative to /
	version1 bool
}

// findGroups returns the process's group and all its ancestors that are mounted, given the texts
// of /proc/self/cgroup and /proc/self/mountinfo.
func findGroups(membership, mounts string) (groups []group) {
	own, version1 := ownGroup(membership)
	for line := range strings.Lines(mounts) {
		top, point, ok := parseMount(line, version1)
		// A container sees a subtree. Both paths are from the root of its namespace, and
		// start with /.. if they lie outside that.
		below, inside := strings.CutPrefix(own+"/", strings.TrimSuffix(top, "/")+"/")
		if !ok || !inside || strings.HasPrefix(below, "../") {
			continue
		}
		for dir := path.Join("/", below); ; dir = path.Dir(dir) {
			groups = append(groups, group{path.Join(".", point, dir), version1})
			if dir == "/" {
				break
			}
		}
	}
	return groups
}

// ownGroup returns the process's path in the hierarchy that has the cpu controller. Each line is
// number:controllers:path. Version 2's line names no controller, and has the controllers that no other line names.
func ownGroup(membership string) (own string, version1 bool) {
	for line := range strings.SplitSeq(membership, "\n") {
		switch fields := strings.SplitN(line, ":", 3); {
		case len(fields) < 3:
		case hasCPU(fields[1]):
			return fields[2], true
		case fields[1] == "":
			own = fields[2]
		}
	}
	return own, false
}

// parseMount returns the group at the top of a mount, and where it is mounted. It reports whether
// the mount is of the hierarchy that has the cpu controller. The line is as in
//
//	37 36 0:33 /top /mount/point rw shared:9 - cgroup source rw,cpu,cpuacct
func parseMount(line string, version1 bool) (top, point string, ok bool) {
	before, after, _ := strings.Cut(strings.TrimSpace(line), " - ")
	mount, system := strings.Split(before, " "), strings.Split(after, " ")
	if len(mount) < 5 || len(system) < 3 {
		return "", "", false
	}
	ok = system[0] == "cgroup2"
	if version1 {
		ok = system[0] == "cgroup" && hasCPU(system[2])
	}
	return unescaper.Replace(mount[3]), unescaper.Replace(mount[4]), ok
}

// unescaper undoes what the kernel does to a path in mountinfo.
var unescaper = strings.NewReplacer(`\040`, " ", `\011`, "\t", `\012`, "\n", `\134`, `\`)

func hasCPU(controllers string) bool { return slices.Contains(strings.Split(controllers, ","), "cpu") }
