package main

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

// A process is a C contestant, whose ranks sleep on pipes: see c/driver.h.
type process struct {
	orders  []*os.File
	replies *os.File
	reader  *bufio.Reader
	exited  chan struct{}
	output  bytes.Buffer
}

// start makes the pipes in a new directory under parent, and runs the command
// that command returns for that directory.
func start(parent string, n int, command func(dir string) *exec.Cmd) (*process, error) {
	dir, err := os.MkdirTemp(parent, "pipes")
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
	p := &process{exited: make(chan struct{}), orders: make([]*os.File, n)}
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
	cmd.Stdout, cmd.Stderr, cmd.WaitDelay = &p.output, &p.output, 5*time.Second
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	go func() {
		fmt.Fprintln(&p.output, cmd.Wait())
		p.replies.Close() // which ends a read
		close(p.exited)
	}()
	return p, nil
}

func (p *process) run(j job, count, way int) (all result, err error) {
	bit := map[bool]int{true: 1}
	for _, pipe := range p.orders {
		if _, err := fmt.Fprintln(pipe, int(j.call), j.bytes, count, bit[j.still], bit[j.fixed], way, linksInAMicrosecond()); err != nil {
			return all, err
		}
	}
	for range p.orders {
		var r result
		if _, err := fmt.Fscanln(p.reader, &r.nanoseconds, &r.checksum); err != nil {
			p.stop()
			return all, fmt.Errorf("it stopped: %s", &p.output)
		}
		all.add(r)
	}
	return all, nil
}

func (p *process) stop() {
	for _, pipe := range p.orders {
		fmt.Fprintln(pipe, "stop")
	}
	<-p.exited
}
