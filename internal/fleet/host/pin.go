package host

import (
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc"
)

// AllowNewPin lets trust on first use accept whichever certificate the BMC has now.
func (h *Host) AllowNewPin() *Host {
	h.mayPin = true
	return h
}

// requirePin refuses a trust on first use that nothing would remember: every use would be the first.
func (h *Host) requirePin(address bmc.Address, credentials bmc.Credentials) error {
	if !credentials.TrustOnFirstUse || !address.UsesTLS() || h.mayPin || h.server.Facts.Profile.CertificateSHA256 != "" {
		return nil
	}
	failure := &bmc.Error{
		Fault: bmc.Untrusted, Address: address.String(), Op: "check the certificate",
		Message: "the credentials have trust_on_first_use, and the server's record has no pinned certificate",
		Advice:  "Change the server's `revision` to pin the BMC's current certificate.",
	}
	if h.server.Name == "" {
		failure.Message = "the credentials have trust_on_first_use, which needs a registered server to pin the certificate in, but this BMC is given only by its address"
		failure.Advice = "Register it as a baremetal_server and use `server_name`, or use credentials with ca_cert_pem."
	}
	return failure
}
