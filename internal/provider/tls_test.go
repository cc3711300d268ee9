package provider_test

import (
	"fmt"
	"testing"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmcsim"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/testing/acctest"
)

func providerWithTLS(lab *acctest.Lab, trust string) string {
	return providerWith(fmt.Sprintf("store = %q", lab.Store), "credentials = { default = "+loginOf(lab, trust)+" }")
}

func TestTLS_APinnedBMCGetsNoRequestUnderAnotherCertificate(t *testing.T) {
	t.Parallel()
	lab := acctest.NewLab(t, bmcsim.Options{})
	b := lab.Add("n1", bmcsim.Machine{Faults: bmcsim.Faults{AncientCertificate: true, RSAKeyExchangeOnly: true, TLS10Only: true}})
	pinning := providerWithTLS(lab, "trust_on_first_use = true, legacy_tls = true")
	claim := acctest.Claim("db", `server_name = baremetal_server.n1.name`, `boot = { device = "pxe" }`)
	w := acctest.NewWorkspace(t)
	w.Config(providerWithTLS(lab, "insecure_skip_verify = true, legacy_tls = true"), acctest.Server(b)).Apply().Quiet()
	w.Config(pinning, acctest.Server(b), claim).Apply().Quiet()
	wantWrites(t, b, "override set Pxe", "reset On")

	pinned, _ := b.CertificateSHA256()
	b.ReplaceCertificate()
	b.ResetRecord()
	found, _ := b.CertificateSHA256()
	w.Destroy().Fails("certificate has changed", pinned, found, "`revision`")
	if b.RequestCount() != 0 || lab.Holders()["n1"] != "db" {
		t.Fatalf("%d requests got through, and the holders are %v", b.RequestCount(), lab.Holders())
	}

	w.Config(pinning, acctest.Server(b, `revision = "2"`), claim).Apply().OK()
	w.Destroy().Released()
	if b.Power() != bmcsim.Off || len(b.Boots()) != 0 {
		t.Errorf("it is %s after the boots %v", b.Power(), b.Boots())
	}
}

func TestTLS_ErrorsNameTheSettingAndSendNothing(t *testing.T) {
	t.Parallel()
	lab := acctest.NewLab(t, bmcsim.Options{})
	old, direct := lab.Add("old", bmcsim.Machine{Faults: bmcsim.Faults{RSAKeyExchangeOnly: true}}), lab.Add("direct", bmcsim.Machine{})
	pinning, w := providerWithTLS(lab, "trust_on_first_use = true"), acctest.NewWorkspace(t)
	w.Config(pinning, acctest.Server(old), powerStateOf("on", bmcAt(direct.Address()))).Apply().Fails("RSA key exchange", "legacy_tls", "no record to pin", "`server_name`")
	result := w.Config(pinning, dataSource("health", "it", bmcAt(direct.Address())), dataSource("inventory", "it", bmcAt(direct.Address()))).Plan().Fails("no record to pin")
	if requests := old.RequestCount() + direct.RequestCount(); requests != 0 || len(result.Errors) != 2 {
		t.Errorf("%d requests got through, with:\n%s", requests, result)
	}
	w.Config(providerWith(acctest.Block("credentials =",
		"a = "+loginOf(lab, "trust_on_first_use = true, "+trustOf(lab)), "b = "+loginOf(lab, "trust_on_first_use = true, insecure_skip_verify = true"),
	)), acctest.Server(old)).Run("validate", "-json").Fails(`credentials["a"].trust_on_first_use`, `credentials["b"].insecure_skip_verify`)
}
