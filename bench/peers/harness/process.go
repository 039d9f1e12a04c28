package harness

import (
	"bufio"
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"golang.org/x/sys/unix"
)

// A Process is a contestant whose ranks sleep on pipes: see c/harness.h.
type Process struct {
	cmd     *exec.Cmd
	orders  []*os.File
	replies *os.File
	reader  *bufio.Reader
	exited  chan struct{}
	output  bytes.Buffer
}

// Start makes the pipes of n ranks in a new directory, and runs the command
// that command returns for that directory.
func (f *Field[J]) Start(n int, command func(dir string) *exec.Cmd) (*Process, error) {
	dir, err := os.MkdirTemp(f.dir, "pipes")
	if err != nil {
		return nil, err
	}
	pipe := func(name string) (*os.File, error) {
		path := filepath.Join(dir, name)
		if err := unix.Mkfifo(path, 0o600); err != nil {
			return nil, err
		}
		return os.OpenFile(path, os.O_RDWR, 0) // which does not wait for the other end
	}
	p := &Process{exited: make(chan struct{}), orders: make([]*os.File, n)}
	for rank := range n {
		if p.orders[rank], err = pipe(fmt.Sprint("orders.", rank)); err != nil {
			return nil, err
		}
	}
	if p.replies, err = pipe("replies"); err != nil {
		return nil, err
	}
	p.reader = bufio.NewReader(p.replies)
	cmd := command(dir)
	p.cmd = cmd
	cmd.Stdout, cmd.Stderr, cmd.WaitDelay = &p.output, &p.output, 5*time.Second
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	go func() {
		fmt.Fprintln(&p.output, cmd.Wait())
		for _, pipe := range append(p.orders, p.replies) {
			pipe.Close() // which ends a read or a write
		}
		close(p.exited)
	}()
	f.processes = append(f.processes, p)
	return p, nil
}

// PID returns the ID of the command's process.
func (p *Process) PID() int { return p.cmd.Process.Pid }

// Tell gives every rank the same order, and returns their answer.
func (p *Process) Tell(order string) (Result, error) {
	return p.TellEach(func(int) []byte { return []byte(order) })
}

// TellEach gives each rank its own order, and returns their answer.
func (p *Process) TellEach(order func(rank int) []byte) (all Result, err error) {
	for rank, pipe := range p.orders {
		_, _ = pipe.Write(order(rank)) // it fails once the process has ended, and so does the read
	}
	for range p.orders {
		var r Result
		if _, err := fmt.Fscanln(p.reader, &r.Nanoseconds, &r.Checksum); err != nil {
			p.stop()
			return all, fmt.Errorf("it stopped: %s", &p.output)
		}
		all.add(r)
	}
	return all, nil
}

const orderToStop = "stop\n"

func (p *Process) stop() {
	for _, pipe := range p.orders {
		fmt.Fprint(pipe, orderToStop)
	}
	if p.cmd.Cancel != nil { // over TCP, MPICH may never return from MPI_Finalize
		defer time.AfterFunc(3*time.Second, func() { _ = p.cmd.Cancel() }).Stop()
	}
	<-p.exited
}

// Bit is a truth value as an order spells it.
func Bit(b bool) int {
	if b {
		return 1
	}
	return 0
}
