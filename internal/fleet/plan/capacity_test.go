package plan_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/plan"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/problem"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
)

func TestShortage_IsNotHiddenByAChangeToAHeldServer(t *testing.T) {
	settings := store.Settings{Replicas: 1}
	held := &store.Server{Name: "n1", State: store.StateProvisioned, Binding: &store.Binding{ClaimName: "db"}}
	warningsWith := func(changing string, released bool) string {
		var warnings problem.Warnings
		stock := plan.Stock{Servers: []*store.Server{held}, Changing: map[string]bool{changing: true}, Released: map[string]bool{"db": released}}
		plan.Update(plan.ClaimStatus{Ref: plan.ClaimRef{Name: "web"}}, settings).WarnOfShortage(settings, stock, &warnings)
		return fmt.Sprint(warnings.List())
	}
	if got := warningsWith("n1", false); !strings.Contains(got, "db (1)") {
		t.Errorf("with n1 changing, the warnings are %s", got)
	}
	if got := warningsWith("n2", false) + warningsWith("n1", true); got != "[][]" {
		t.Errorf("with a server that may be free, the warnings are %s", got)
	}
}
