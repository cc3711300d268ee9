package bmcsim_test

import (
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmcsim"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmcsim/simtest"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/testing/programs"
)

// DMTF's redfishtool shares no code with the simulator or the driver, so a mistake that those two share shows here.
func TestRedfishtool_ListsPowersAndSetsBoot(t *testing.T) {
	t.Parallel()
	program := programs.Find(t, "redfishtool")
	for _, test := range []struct{ tree, auth string }{
		{"built-in", "Basic"}, {"built-in", "Session"}, {"dell-r750-idrac9", "Basic"}, {"dell-r750-idrac9", "Session"},
	} {
		t.Run(test.tree+"/"+test.auth, func(t *testing.T) {
			t.Parallel()
			machine := bmcsim.Machine{Power: bmcsim.On, Faults: bmcsim.Faults{RefusesBasicAuth: test.auth == "Session"}}
			if test.tree != "built-in" {
				machine.Capture = simtest.Capture(t, test.tree)
			}
			b := simtest.Add(t, simtest.Start(t, bmcsim.Options{}), machine)
			systems := func(args ...string) string {
				t.Helper()
				cmd := exec.CommandContext(t.Context(), program, append([]string{
					"-r", strings.TrimPrefix(b.URL(), "https://"), "-S", "Always", "-T", "60", "-A", test.auth,
					"-u", bmcsim.DefaultUsername, "-p", bmcsim.DefaultPassword, "Systems",
				}, args...)...)
				cmd.Env = append(os.Environ(), "no_proxy=*")
				out, err := cmd.CombinedOutput()
				if err != nil {
					t.Fatalf("redfishtool Systems %s: %v\n%s", args, err, out)
				}
				return string(out)
			}
			if listed := systems("list"); !strings.Contains(listed, `"`+b.Path()+`"`) {
				t.Errorf("the list lacks %s:\n%s", b.Path(), listed)
			}
			systems("-1", "reset", "ForceOff")
			systems("-1", "setBootOverride", "Once", "Pxe")
			systems("-1", "reset", "On")

			if got, want := simtest.Writes(b), []string{"reset ForceOff", "override set Pxe", "reset On"}; !slices.Equal(got, want) {
				t.Errorf("writes: got %q, want %q", got, want)
			}
			if got := simtest.Boots(b); !slices.Equal(got, []string{"Pxe"}) || b.Power() != bmcsim.On {
				t.Errorf("it booted from %q and is %s", got, b.Power())
			}
			if (b.Logins() > 0) != (test.auth == "Session") || b.OpenSessions() > 0 || b.FailedLogins() > 0 {
				t.Errorf("%d sessions, %d left open, %d failed logins", b.Logins(), b.OpenSessions(), b.FailedLogins())
			}
		})
	}
}
