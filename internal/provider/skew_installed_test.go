package provider_test

import (
	"fmt"
	"testing"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmcsim"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/testing/acctest"
)

// nodePool is a pool that is reinstalled for each version.
func nodePool(name, role, version string, servers ...string) string {
	return pool(name, len(servers), selectServers(servers...), bootRevision(version), inCluster(role, version))
}

func TestSkew_ControlPlaneWaitsForAWorkerThatWasNotReinstalled(t *testing.T) {
	t.Parallel()
	for kind, workers := range map[string]func(version string) string{
		"pool": func(version string) string { return nodePool("web", "worker", version, "w1", "w2") },
		"claim": func(version string) string {
			return namedClaim("w2", bootRevision(version), inCluster("worker", version))
		},
	} {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			r, bmcs := newNamedRig(t, "cp1", "w1", "w2")
			controlPlane := r.newWorkspace(nodePool("cp", "control_plane", "1.33", "cp1"))
			controlPlane.Apply().OK()
			r.configure(workers("1.30")).Apply().OK()
			bmcs["w2"].SetFaults(bmcsim.Faults{Dead: true})
			r.configure(workers("1.33")).Apply().OK().Warns("unreachable", "w2")

			controlPlane.Config(r.Provider(), nodePool("cp", "control_plane", "1.34", "cp1")).Plan().Fails("ControlPlaneUpgrade", "1.30")

			bmcs["w2"].SetFaults(bmcsim.Faults{})
			r.Apply().OK()
			wantBoots(t, bmcs["w2"], "Pxe")
			controlPlane.Plan().Plans(poolAddress("cp"), "update")
		})
	}
}

func TestSkew_WorkersWaitForAControlPlaneThatWasNotReinstalled(t *testing.T) {
	t.Parallel()
	r, bmcs := newNamedRig(t, "cp1", "cp2", "w1", "w2")
	// One pool of workers is given the version in the control plane's workspace. The other reads it from the store.
	configure := func(version string) *acctest.Workspace {
		return r.configure(nodePool("cp", "control_plane", version, "cp1", "cp2"), namedPool("w1", bootRevision(version),
			fmt.Sprintf(`kubernetes = { version = %q, cluster = "prod", control_plane_versions = [%s.kubernetes.version] }`, version, poolAddress("cp"))))
	}
	configure("1.33").Apply().OK()
	other := r.newWorkspace(nodePool("w2", "worker", "1.33", "w2"))
	other.Apply().OK()

	bmcs["cp2"].SetFaults(bmcsim.Faults{Dead: true})
	configure("1.34").Apply().WantError("KubernetesVersionSkew", "w1", "1.33")
	wantBoots(t, bmcs["cp1"], "Pxe")
	wantWrites(t, bmcs["w1"])
	other.Config(r.Provider(), nodePool("w2", "worker", "1.34", "w2")).Plan().WantError("KubernetesVersionSkew", "w2", "1.33")

	bmcs["cp2"].SetFaults(bmcsim.Faults{})
	configure("1.34").Apply().OK()
	wantWrites(t, bmcs["cp1"])
	wantBoots(t, bmcs["cp2"], "Pxe")
	wantBoots(t, bmcs["w1"], "Pxe")
	other.Plan().Plans(poolAddress("w2"), "update")
}

func TestSkew_WarnsOfANewVersionWithoutANewRevision(t *testing.T) {
	t.Parallel()
	r, bmcs := newNamedRig(t, "in-place-claim", "in-place-pool", "new-image", "unmanaged", "booted-apart")
	configure := func(version string) *acctest.Workspace {
		kubernetes := worker(version, "1.34")
		return r.configure(namedClaim("in-place-claim", bootRevision("A"), kubernetes), namedPool("in-place-pool", bootPXE, kubernetes),
			namedClaim("new-image", bootRevision(version), kubernetes), namedClaim("unmanaged", kubernetes), namedClaim("booted-apart", powerIgnore, kubernetes))
	}
	configure("1.33").Apply().Quiet()

	const warning = "Nothing is reinstalled"
	apply := configure("1.34").Apply().OK()
	apply.WantWarning(warning, "in-place-claim")
	apply.WantWarning(warning, "in-place-pool")
	apply.WantNoWarning(warning, "new-image")
	apply.WantNoWarning("version of unmanaged")
	apply.WantWarning("booted-apart changes before any reinstall", "baremetal_power_state")
	r.wantNoWrites(bmcs["in-place-claim"], bmcs["in-place-pool"], bmcs["unmanaged"])
	r.Plan().Empty().Quiet()
}
