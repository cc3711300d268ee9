package bmc

import (
	"context"
	"errors"
	"time"

	"github.com/bmc-toolbox/bmclib/v2"
	"github.com/jacobweinstock/registrar"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/hardware"
)

// Drivers bound their own requests. Left unset, bmclib would cut a write short at 30 s.
const bmclibTimeout = 24 * time.Hour

// Conn is a connection to one machine, for one goroutine at a time. Its methods fail with an *Error,
// with the context's cause, or with the error of the target's BeforeWrite or CheckIdentity.
type Conn struct {
	address   Address
	driver    Driver
	transport *Transport
	client    *bmclib.Client

	target     Target
	screenshot ScreenshotFunc
}

// Status reads power, health and identity: in one request, if the system's path is known.
func (c *Conn) Status(ctx context.Context) (Status, error) {
	return c.driver.Status(ctx)
}

// Describe reads all that registering needs.
func (c *Conn) Describe(ctx context.Context) (Description, error) {
	describer, ok := c.driver.(Describer)
	if !ok {
		return Description{}, c.unsupported("read the hardware")
	}
	c.transport.pinCertificate()
	found, err := describer.Describe(ctx)
	if err == nil {
		found.Profile.CertificateSHA256 = c.transport.pinner.pinned()
		if _, ok := c.driver.(Seeder); !ok {
			found.SeedSlot = hardware.SeedSlotNone
		}
		if _, ok := c.driver.(Eraser); !ok {
			found.SecureErase = hardware.SecureEraseNotAll
		}
	}
	return found, err
}

// Health reads problems, sensors and the latest log entries.
func (c *Conn) Health(ctx context.Context) (Report, error) {
	reader, ok := c.driver.(HealthReader)
	if !ok {
		return Report{}, c.unsupported("read the health")
	}
	return reader.Health(ctx)
}

// SetPower asks for one power change, and does not wait for it. A machine that is in or on its way
// to that state is no error. After ReplyLost the change may be under way: it was not sent again.
func (c *Conn) SetPower(ctx context.Context, action PowerAction) error {
	_, err := c.writer().SetPowerState(ctx, string(action))
	return driverError(ctx, err)
}

// SetBoot sets a one-time boot and reads it back. It is Refused unless the machine is off.
// A boot into the set-up lasts until it is cleared, if the BMC allows that.
func (c *Conn) SetBoot(ctx context.Context, boot Boot) error {
	if boot.Device == hardware.BootHTTP {
		booter, ok := c.driver.(ImageBooter)
		if !ok {
			return c.unsupported("boot from " + string(boot.Device))
		}
		booter.UseHTTPImage(boot.Image)
	}
	return c.setBootDevice(ctx, "set a one-time boot", string(boot.Device))
}

// InsertMedia replaces whatever is in the virtual CD drive with the image, and reads it back.
// It is Refused unless the machine is off.
func (c *Conn) InsertMedia(ctx context.Context, image string) error {
	const op = "boot from " + string(hardware.BootCD)
	if _, ok := c.driver.(ImageBooter); !ok {
		return c.unsupported(op)
	}
	if image == "" {
		return &Error{Fault: ImageRefused, Address: c.address.String(), Op: op, Message: "no image is given", Advice: "Set image in boot."}
	}
	return c.setMedia(ctx, image)
}

// EjectMedia empties the first of the drives that InsertMedia may use that holds a CD, in any
// power state. It writes nothing if there is none.
func (c *Conn) EjectMedia(ctx context.Context) error {
	if _, ok := c.driver.(ImageBooter); !ok {
		return nil
	}
	return c.setMedia(ctx, "")
}

// ClearBoot clears an override, one-time or continuous, that would boot from the network or
// a CD, or stop in the firmware's set-up. It goes by the latest Status, and writes nothing if none is set.
func (c *Conn) ClearBoot(ctx context.Context) error {
	if _, ok := c.driver.(Booter); !ok {
		return nil
	}
	return c.setBootDevice(ctx, "clear the boot override", NoOverride)
}

// BootPending reports whether a one-time boot is still waiting to be used, by the latest Status.
func (c *Conn) BootPending(ctx context.Context) (bool, error) {
	booter, ok := c.driver.(Booter)
	if !ok {
		return false, c.unsupported("read the boot override")
	}
	return booter.BootPending(ctx)
}

// SetLocator switches the locator light and reads it back. It returns the evidence, as text for the user.
func (c *Conn) SetLocator(ctx context.Context, on bool) (evidence string, err error) {
	locator, ok := c.driver.(Locator)
	if !ok {
		return "", &Error{
			Fault: Unsupported, Address: c.address.String(), Op: "switch the locator light",
			Message: "the locator light cannot be controlled over " + string(c.address.Protocol) + "://", Advice: "Find the machine by its label or its cabling.",
		}
	}
	return locator.SetLocator(ctx, on)
}

// Login returns the kind of login in use, as a Profile records it, or "".
func (c *Conn) Login() string {
	if driver, ok := c.driver.(interface{ Login() string }); ok {
		return driver.Login()
	}
	return ""
}

// Close logs out, if the Conn has a session. It needs a context that has not ended.
func (c *Conn) Close(ctx context.Context) error {
	defer c.transport.Close()
	return c.driver.Close(ctx)
}

func (c *Conn) setBootDevice(ctx context.Context, op, device string) error {
	if _, ok := c.driver.(Booter); !ok {
		return c.unsupported(op)
	}
	_, err := c.writer().SetBootDevice(ctx, device, false, false)
	return driverError(ctx, err)
}

func (c *Conn) setMedia(ctx context.Context, image string) error {
	_, err := c.writer().SetVirtualMedia(ctx, MediaCD, image)
	return driverError(ctx, err)
}

// writer returns a client with exactly one driver: bmclib repeats a failed write on every other.
func (c *Conn) writer() *bmclib.Client {
	if c.client == nil {
		drivers := registrar.NewRegistry()
		drivers.Register(c.driver.Name(), string(c.address.Protocol), nil, nil, c.driver)
		c.client = bmclib.NewClient(c.address.host, "", "", bmclib.WithRegistry(drivers), bmclib.WithPerProviderTimeout(bmclibTimeout))
	}
	return c.client
}

// driverError takes the driver's own error out of the list that bmclib wraps it in.
func driverError(ctx context.Context, err error) error {
	var list interface{ WrappedErrors() []error }
	if !errors.As(err, &list) {
		return err
	}
	if own := errors.Unwrap(list.WrappedErrors()[0]); own != nil {
		return own
	}
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}

func (c *Conn) unsupported(op string) error {
	return &Error{
		Fault: Unsupported, Address: c.address.String(), Op: op,
		Message: "the provider cannot do that over " + string(c.address.Protocol) + "://",
		Advice:  "Use the BMC's redfish:// address.",
	}
}
