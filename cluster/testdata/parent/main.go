// Command parent runs a team, prints its size, and starts another program at a given moment:
//
//	parent LABEL [before|during|after|exec-before|exec-after PROGRAM ARGUMENTS...]
package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"os/exec"
	"syscall"

	"github.com/lockstep/lockstep/cluster"
	"github.com/lockstep/lockstep/ranks"
)

func main() {
	at("exec-before")
	at("before")
	err := cluster.Run(context.Background(), 2, func(c *ranks.Comm) error {
		if local := c.Local(); local.Rank() == 0 {
			fmt.Printf("%s has %d of 2 ranks\n", os.Args[1], local.Size())
			at("during")
		}
		c.Barrier()
		return nil
	})
	if err != nil {
		log.Fatal(err)
	}
	at("after")
	at("exec-after")
}

func at(moment string) {
	if len(os.Args) < 4 || os.Args[2] != moment {
		return
	}
	if moment == "exec-before" || moment == "exec-after" {
		log.Fatal(syscall.Exec(os.Args[3], os.Args[3:], os.Environ()))
	}
	cmd := exec.Command(os.Args[3], os.Args[4:]...)
	cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
	if err := cmd.Run(); err != nil {
		log.Fatal(err)
	}
}
