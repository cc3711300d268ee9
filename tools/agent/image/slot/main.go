// Command slot writes the empty settings file into the folder that becomes the agent's ISO, and prints the ISO's volume label.
package main

import (
	"fmt"
	"log"
	"os"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/agent/protocol"
)

func main() {
	if err := os.WriteFile(protocol.SlotFile, protocol.EmptySlot(), 0o600); err != nil {
		log.Fatal(err)
	}
	fmt.Println(protocol.VolumeLabel)
}
