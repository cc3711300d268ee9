// Command installer runs the agent's write path in a process of its own, so that its memory can be measured.
// It writes the stream of extents on its standard input to a file that has the size of the image.
package main

import (
	"context"
	"errors"
	"log"
	"os"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/agent/install"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/agent/program"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/agent/progress"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/agent/protocol"
)

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: installer FILE < STREAM")
	}
	if err := run(os.Args[1]); err != nil {
		log.Fatal(err)
	}
}

func run(path string) error {
	file, err := os.Stat(path)
	if err != nil {
		return err
	}
	if !file.Mode().IsRegular() {
		return errors.New("it writes only to a regular file, never to a device")
	}
	target := protocol.Disk{Path: path, Bytes: file.Size(), SectorBytes: 512}
	pending, err := install.Write(context.Background(), protocol.Install{ImageBytes: file.Size()}, target, os.Stdin, program.Exec, &progress.Progress{Console: log.Default()})
	if err != nil {
		return err
	}
	defer pending.Close()
	return pending.Commit()
}
