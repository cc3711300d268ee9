package fleet

import (
	"context"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
)

// keepToPin holds a machine that is about to be read from scratch to the certificate in the record of its name.
// It may pin another only if renews says so. It fails with store.ErrNotFound if there is no record.
func (m *machine) keepToPin(ctx context.Context, db *store.DB, renews func(*store.Server) bool) error {
	known, err := db.Servers.Get(ctx, m.server.Name)
	switch {
	case err != nil:
		return err
	case renews(known):
		m.mayPin = true
	default:
		m.server.Facts.Profile.CertificateSHA256 = known.Facts.Profile.CertificateSHA256
	}
	return nil
}

// requirePin refuses a trust on first use that nothing would remember: every use would be the first.
func (m *machine) requirePin(address bmc.Address, credentials bmc.Credentials) error {
	if !credentials.TrustOnFirstUse || !address.UsesTLS() || m.mayPin || m.server.Facts.Profile.CertificateSHA256 != "" {
		return nil
	}
	failure := &bmc.Error{
		Fault: bmc.Untrusted, Address: address.String(), Op: "check the certificate",
		Message: "the credentials have trust_on_first_use, and the server's record has no pinned certificate",
		Advice:  "Change the server's `revision` to pin the one that it has now.",
	}
	if m.server.Name == "" {
		failure.Message = "the credentials have trust_on_first_use, and a BMC that is given by its address has no record to pin a certificate in"
		failure.Advice = "Register it as a baremetal_server and use `server_name`, or use credentials with ca_cert_pem."
	}
	return failure
}
