package scheduler

import (
	"testing"

	"k8s.io/utils/ptr"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/hardware"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
)

func TestSelector_SaysWhatAServerLacks(t *testing.T) {
	labels := map[string]string{"rack": "r1", "role": "worker"}
	known := hardware.Inventory{
		Manufacturer: new("Dell Inc."), Model: new("PowerEdge R750xa"), CPUCores: new(int64(32)), MemoryGiB: new(int64(256)),
		Drives: []hardware.Drive{{SizeGiB: new(int64(200))}, {SizeGiB: new(int64(2000))}, {}}, GPUs: []hardware.GPU{{}},
	}
	for name, c := range map[string]struct {
		selector store.Selector
		hardware hardware.Inventory
		want     string
	}{
		"empty takes any":       {},
		"exactly the minimums":  {store.Selector{MinCPUCores: 32, MinMemoryGiB: 256, MinDrives: 3, MinGPUs: 1}, known, ""},
		"other label value":     {store.Selector{MatchLabels: map[string]string{"role": "gpu"}}, known, "lacks role=gpu"},
		"empty value is not no": {store.Selector{MatchLabels: map[string]string{"gpu": ""}}, known, "lacks gpu="},
		"query passes":          {store.Selector{LabelQuery: "rack in (r1,r2),!gpu"}, known, ""},
		"query fails":           {store.Selector{LabelQuery: "role,rack notin (r1)"}, known, "fails rack notin (r1)"},
		"one core short":        {store.Selector{MinCPUCores: 33}, known, "lacks 33 CPU cores"},
		"memory not told":       {store.Selector{MinMemoryGiB: 1}, hardware.Inventory{}, "lacks 1 GiB of memory"},
		"one large drive":       {store.Selector{MinDriveGiB: 2000}, known, ""},
		"two large drives":      {store.Selector{MinDrives: 2, MinDriveGiB: 1000}, known, "lacks 2 drives of 1000 GiB"},
		"more GPUs":             {store.Selector{MinGPUs: 2}, known, "lacks 2 GPUs"},
		"words in any case":     {store.Selector{Manufacturer: "dell", Model: "poweredge r750XA"}, known, ""},
		"part of a word":        {store.Selector{Model: "R750"}, known, `is not of model "R750"`},
		"maker not told":        {store.Selector{Manufacturer: "Dell"}, hardware.Inventory{}, `is not made by "Dell"`},
	} {
		t.Run(name, func(t *testing.T) {
			m, err := NewMatcher(c.selector)
			if err != nil {
				t.Fatal(err)
			}
			if got := ptr.Deref(m.Mismatch(labels, c.hardware), Reason{}).One; got != c.want {
				t.Errorf("got %q, want %q", got, c.want)
			}
		})
	}
}
