package install

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"log"
	"math/rand/v2"
	"testing"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/agent/extent"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/agent/program"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/agent/progress"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/agent/protocol"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/testing/testdisk"
)

func noPartitions(context.Context, program.Name, ...string) ([]byte, error) { return []byte("{}"), nil }

// The image is large enough that its middle is beyond what the clearing of signatures zeroes.
func TestWrite_LeavesExactlyTheImageForAnyExtents(t *testing.T) {
	const imageBytes, diskBytes = 20 << 20, 30 << 20
	table := testdisk.Read(t, testdisk.Image(t, testdisk.MBR))[:512]
	for seed := range uint64(4) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			random, image := rand.New(rand.NewPCG(seed, 0)), make([]byte, imageBytes)
			var stream bytes.Buffer
			extents := extent.NewWriter(&stream)
			// Runs and holes have any size from a byte to 2 MiB, and no alignment. With odd seeds the image ends in a long hole.
			for offset, data := 0, table; offset+len(data) <= imageBytes>>(seed%2); data = testdisk.Noise(byte(offset), 1+random.IntN(2<<random.IntN(21))) {
				copy(image[offset:], data)
				if err := extents.Add(int64(offset), data); err != nil {
					t.Fatal(err)
				}
				offset += len(data) + random.IntN(2<<random.IntN(21))
			}
			if err := extents.End(); err != nil {
				t.Fatal(err)
			}

			old := bytes.Repeat([]byte("old data"), diskBytes/8)
			target := protocol.Disk{Path: testdisk.File(t, old), Bytes: diskBytes, SectorBytes: 512}
			pending, err := Write(t.Context(), protocol.Install{ImageBytes: imageBytes}, target, &stream, noPartitions, &progress.Progress{Console: log.New(io.Discard, "", 0)})
			if err != nil {
				t.Fatal(err)
			}
			defer pending.Close()
			if err := pending.Commit(); err != nil {
				t.Fatal(err)
			}
			got := testdisk.Read(t, target.Path)
			if !bytes.HasPrefix(got, image) {
				t.Error("the disk differs from the image")
			}
			if !bytes.HasPrefix(old, got[imageBytes:diskBytes-8<<20]) {
				t.Error("the space between the image and the disk's last 8 MiB was written to")
			}
		})
	}
}
