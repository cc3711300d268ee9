package examples_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmcsim/simtest"
)

func triesACanary(t *testing.T, r *room) {
	members := r.heldBy("web")
	r.Sim.ResetRecord()
	r.workspace.Apply("-var", "revision=2", "-var", "partition=3").OK()
	for _, name := range members {
		b := r.machine(name)
		if booted, last := len(simtest.Boots(b)) > 0, r.Record(name).Binding.Index == 3; booted != last {
			t.Errorf("%s booted: %t, and is the last member: %t", name, booted, last)
		}
		if backend := r.workspace.Read("backends/" + name); backend != b.Host()+"\n" {
			t.Errorf("the backend %s is %q", name, backend)
		}
	}
	t.Cleanup(func() {
		if left, err := os.ReadDir(filepath.Join(r.workspace.Dir, "backends")); err != nil || len(left) > 0 {
			t.Errorf("after the destroy, the backends are %v (%v)", left, err)
		}
	})
}
