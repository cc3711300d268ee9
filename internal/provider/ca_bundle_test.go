package provider_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmcsim"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/testing/acctest"
)

func TestCACertPEM_AcceptsByteOrderMarkCRLFAndIndentation(t *testing.T) {
	t.Parallel()
	lab := acctest.NewLab(t, bmcsim.Options{})
	pem := lab.Sim.CACertPEM()
	bundles := map[string]string{
		"bom":      "\ufeff" + pem,
		"crlf":     strings.ReplaceAll(pem, "\n", "\r\n"),
		"indented": "\t" + strings.ReplaceAll(pem, "\n", "\n    "),
		"all":      "\ufeff  " + strings.ReplaceAll(pem, "\n", "\r\n  "),
	}
	w := acctest.NewWorkspace(t)
	var sets, config []string
	for name, text := range bundles {
		w.File(name+".pem", text)
		sets = append(sets, fmt.Sprintf(`%s = { username = %q, password = %q, ca_cert_pem = file("%[1]s.pem") }`, name, lab.Sim.Username(), lab.Sim.Password()))
		config = append(config, acctest.Resource("server", name, fmt.Sprintf("name = %q", name),
			fmt.Sprintf("bmc = { address = %q, credentials = %q }", lab.Add(name, bmcsim.Machine{}).Address(), name)))
	}
	w.Config(append(config, acctest.Block(`provider "baremetal"`, fmt.Sprintf("store = %q", lab.Store), acctest.Block("credentials =", sets...)))...)

	w.Run("validate").OK()
	w.Apply().OK()
	for _, b := range lab.Sim.BMCs() {
		if lab.Record(b.Name()) == nil || b.RequestCount() == 0 {
			t.Errorf("the bundle %s did not verify its BMC", b.Name())
		}
	}
}
