package bmc

import "context"

// Screenshot is a picture of a machine's console.
type Screenshot struct {
	Image []byte
	// Format is what the image's own bytes say: "png", "jpeg" or "bmp", for example.
	Format string
	// LogoutError is why a session may still be open, or nil.
	LogoutError error
}

// ScreenshotFunc takes a screenshot through a vendor's own interface, which no Driver speaks.
type ScreenshotFunc func(ctx context.Context, target Target, transport *Transport, manufacturer string) (Screenshot, error)

// Screenshot takes a picture of the console. It first reads the machine's identity for the target's
// CheckIdentity, and from then on accepts only the certificate that came with it.
func (c *Conn) Screenshot(ctx context.Context, manufacturer string) (Screenshot, error) {
	if c.address.Protocol != Redfish || c.screenshot == nil {
		return Screenshot{}, &Error{
			Fault: Unsupported, Address: c.address.String(), Op: "take a screenshot",
			Message: "that is not supported over " + string(c.address.Protocol) + "://", Advice: "It needs the redfish:// address of a Dell or Supermicro BMC.",
		}
	}
	c.transport.pinCertificate()
	status, err := c.Status(ctx)
	if err == nil && c.target.CheckIdentity != nil {
		err = c.target.CheckIdentity(status.Identity)
	}
	if err != nil {
		return Screenshot{}, err
	}
	return c.screenshot(ctx, c.target, c.transport, manufacturer)
}
