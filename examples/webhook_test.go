package examples_test

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc/rpc/rpctest"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/testing/acctest"
)

func TestWebhookGuide_BootsAMachineOnAnOutlet(t *testing.T) {
	t.Parallel()
	w, pdu := acctest.NewWorkspace(t), rpctest.Start(t, "rpc+http", "outlet-7")
	example, err := os.ReadFile("guides/webhook/main.tf")
	if err != nil {
		t.Fatal(err)
	}
	w.Config(strings.Replace(string(example), "rpc://pdu.example.com/hook/outlet-7", pdu.Address("outlet-7"), 1))
	w.Env = append(w.Env, "TF_VAR_webhook_secret="+rpctest.Secret)
	wantOutlet := func(on bool) {
		t.Helper()
		pdu.Change("outlet-7", func(m *rpctest.Machine) {
			if m.On != on || !slices.Equal(m.Boots, []string{"pxe"}) {
				t.Errorf("the outlet has On = %t after the boots %v, want %t after one network boot", m.On, m.Boots, on)
			}
		})
	}

	w.Apply().OK()
	wantOutlet(true)
	w.Plan().Empty()
	w.Destroy().OK()
	wantOutlet(false)
}
