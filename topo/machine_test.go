package topo_test

import (
	"fmt"
	"runtime"
	"slices"
	"testing"
	"testing/fstest"

	"github.com/lockstep/lockstep/topo"
)

type sysfs fstest.MapFS

func (s sysfs) set(cpu int, name, format string, args ...any) {
	s[fmt.Sprintf("devices/system/cpu/cpu%d/%s", cpu, name)] = &fstest.MapFile{Data: fmt.Appendf(nil, format+"\n", args...)}
}

// server has 2 sockets × 2 L3s × 4 cores × 2 threads. As on real servers, CPU
// numbers alternate between the sockets, and second threads come last.
func server() sysfs {
	s := sysfs{}
	for cpu := range 32 {
		core := cpu % 16
		socket, first := core%2, core/8*8+core%2
		s.set(cpu, "topology/thread_siblings_list", "%d,%d", core, core+16)
		s.set(cpu, "topology/physical_package_id", "%d", socket)
		s.set(cpu, fmt.Sprintf("node%d/cpulist", socket), "")
		s.set(cpu, "cache/index2/level", "2")
		s.set(cpu, "cache/index2/shared_cpu_list", "%d,%d", core, core+16)
		s.set(cpu, "cache/index3/level", "3")
		s.set(cpu, "cache/index3/shared_cpu_list", "%d,%d,%d,%d", first, first+2, first+4, first+6)
	}
	return s
}

// laptop has two fast cores with two threads each, then four slow cores.
func laptop() sysfs {
	s := sysfs{"devices/cpu_atom/cpus": {Data: []byte("4-6,7\n")}}
	for cpu := range 4 {
		s.set(cpu, "topology/thread_siblings_list", "%d-%d", cpu&^1, cpu|1)
	}
	return s
}

// thinLaptop has a fast core with two threads, two efficiency cores, and two
// low-power cores outside the L3. Its kernel lists the slow ones as given.
func thinLaptop(atoms, lowPower string) sysfs {
	s := sysfs{"devices/cpu_atom/cpus": {Data: []byte(atoms + "\n")}}
	if lowPower != "" {
		s["devices/cpu_lowpower/cpus"] = &fstest.MapFile{Data: []byte(lowPower + "\n")}
	}
	for cpu := range 4 {
		s.set(cpu, "cache/index3/level", "3")
		s.set(cpu, "cache/index3/shared_cpu_list", "0-3")
	}
	s.set(0, "topology/thread_siblings_list", "0-1")
	s.set(1, "topology/thread_siblings_list", "0-1")
	return s
}

// phone has its slow cores first.
func phone() sysfs {
	s := sysfs{}
	for cpu, capacity := range []int{400, 400, 1000, 1024} {
		s.set(cpu, "cpu_capacity", "%d", capacity)
	}
	return s
}

func upTo(n int) []int {
	all := make([]int, n)
	for i := range all {
		all[i] = i
	}
	return all
}

func TestPlacement(t *testing.T) {
	for _, c := range []struct {
		name        string
		sys         sysfs
		allowed     []int
		cores, turn int
		want        []int
	}{
		{"inside one L3", server(), upTo(32), 16, 0, []int{0, 2, 4}},
		{"another turn, another L3", server(), upTo(32), 16, 1, []int{8, 10, 12}},
		{"inside one socket", server(), upTo(32), 16, 1, []int{1, 3, 5, 7, 9, 11, 13, 15}},
		{"every core", server(), upTo(32), 16, 5, []int{0, 2, 4, 6, 8, 10, 12, 14, 1, 3, 5, 7, 9, 11, 13, 15}},
		{"a cpuset with gaps", server(), []int{1, 2, 6, 18, 19}, 4, 0, []int{2, 6, 1, 19}},
		{"one thread of each core", server(), []int{16, 18, 20}, 3, 0, []int{16, 18, 20}},
		{"only 1 and 2", server(), []int{1, 2}, 2, 3, []int{2, 1}},
		{"fast cores first", laptop(), upTo(8), 6, 7, []int{0, 2}},
		{"slow cores before hyperthreads", laptop(), upTo(8), 6, 0, []int{0, 2, 4, 5}},
		{"hyperthreads last", laptop(), upTo(8), 6, 0, []int{0, 1, 2, 4, 5, 6, 7}},
		{"fast before low-power", thinLaptop("2-3", "4-5"), upTo(6), 5, 0, []int{0}},
		{"efficiency before low-power", thinLaptop("2-3", "4-5"), upTo(6), 5, 0, []int{0, 2, 3}},
		{"low-power before hyperthreads", thinLaptop("2-3", "4-5"), upTo(6), 5, 0, []int{4, 5, 0, 2, 3}},
		{"low-power listed as atoms", thinLaptop("2-5", ""), upTo(6), 5, 0, []int{0, 2, 3}},
		{"big before little", phone(), upTo(4), 4, 0, []int{2, 3}},
		{"no sysfs", sysfs{}, []int{3, 4, 8, 9}, 4, -1, []int{8, 9}},
	} {
		m := topo.ReadMachine(fstest.MapFS(c.sys), c.allowed)
		var got []int
		for _, cpu := range must(m.Place(len(c.want), c.turn)) {
			got = append(got, cpu.ID)
		}
		if !slices.Equal(got, c.want) || m.Cores() != c.cores {
			t.Errorf("%s: placed on %v of %d cores, want %v of %d", c.name, got, m.Cores(), c.want, c.cores)
		}
	}
}

func TestSysfsNamesEveryDomain(t *testing.T) {
	got := topo.ReadMachine(fstest.MapFS(server()), []int{27}).CPUs()[0]
	if want := (topo.CPU{ID: 27, Core: 11, L3: 9, Node: 1, Socket: 1}); got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func TestLowPowerCoresAreSlow(t *testing.T) {
	for _, cpu := range topo.ReadMachine(fstest.MapFS(thinLaptop("2-3", "4-5")), upTo(6)).CPUs() {
		if cpu.Slow != (cpu.ID >= 2) {
			t.Errorf("got %+v", cpu)
		}
	}
}

func TestHostAgreesWithTheRuntime(t *testing.T) {
	if got := len(topo.Host().CPUs()); got != runtime.NumCPU() {
		t.Errorf("%d CPUs, want %d", got, runtime.NumCPU())
	}
}
