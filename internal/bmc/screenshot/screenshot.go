// Package screenshot takes a picture of a console with bmclib's Dell and Supermicro drivers.
//
// Left alone, those accept any certificate, follow redirects, try logins without limit and can leave sessions
// open. So they are given neither the address nor the password: a gateway adds both, and keeps the rules.
package screenshot

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"

	bmclib "github.com/bmc-toolbox/bmclib/v2/bmc"
	"github.com/bmc-toolbox/bmclib/v2/providers/dell"
	"github.com/bmc-toolbox/bmclib/v2/providers/supermicro"
	"github.com/go-logr/logr"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc"
)

const (
	op              = "take a screenshot"
	adviseSupported = "Screenshots work on Dell iDRAC and on Supermicro X11 and X12. Use the BMC's own console instead."
)

type vendorDriver interface {
	bmclib.Opener
	bmclib.ScreenshotGetter
}

// Take is a bmc.ScreenshotFunc.
func Take(ctx context.Context, target bmc.Target, transport *bmc.Transport, manufacturer string) (bmc.Screenshot, error) {
	g := newGateway(ctx, target, transport)
	var driver vendorDriver
	switch vendor := strings.ToLower(manufacturer); {
	case strings.Contains(vendor, "dell"):
		driver = dell.New("bmc.invalid", g.username, g.password, logr.Discard(), dell.WithHttpClient(&http.Client{Transport: g}))
	case strings.Contains(strings.ReplaceAll(vendor, " ", ""), "supermicro"):
		url, stop, err := relay(ctx, g)
		if err != nil {
			return bmc.Screenshot{}, err
		}
		defer stop()
		driver = supermicro.NewClient(url, g.username, g.password, logr.Discard(), supermicro.WithPort(""))
	default:
		return bmc.Screenshot{}, g.fail(bmc.Unsupported, op, fmt.Sprintf("that is not supported for the manufacturer %q", bmc.CleanText(manufacturer)), adviseSupported)
	}
	image, err := capture(ctx, driver)
	logoutErr := g.close()
	format, isImage := strings.CutPrefix(http.DetectContentType(image), "image/")
	// The Supermicro driver reports a failed download as an empty image.
	if err == nil && !isImage {
		err = errors.New("its answer is not an image")
	}
	if err != nil {
		return bmc.Screenshot{}, errors.Join(g.explain(err), logoutErr)
	}
	return bmc.Screenshot{Image: image, Format: format, LogoutError: logoutErr}, nil
}

func capture(ctx context.Context, driver vendorDriver) (image []byte, err error) {
	// The drivers trust a reply to have every field that they read.
	defer func() {
		if recover() != nil {
			err = errors.New("bmclib's driver could not read its answer")
		}
	}()
	if err := driver.Open(ctx); err != nil {
		return nil, err
	}
	image, _, err = driver.Screenshot(ctx)
	return image, err
}

// explain goes by what the gateway saw, as the drivers flatten their errors to text.
func (g *gateway) explain(err error) error {
	g.mu.Lock()
	defer g.mu.Unlock()
	message, status := g.sanitize(err.Error()), g.lastStatus
	if status/100 != 2 {
		message = describeStatus(status) + ": " + message
	}
	switch {
	case g.ctx.Err() != nil:
		return context.Cause(g.ctx)
	case g.failure != nil:
		return g.failure
	case !g.transport.Account.State().Working:
		return g.loginRefused()
	case status == http.StatusUnauthorized, status == http.StatusForbidden:
		return g.fail(bmc.LoginRefused, op, message, bmc.AdviseRights)
	case status == http.StatusNotFound, status == http.StatusMethodNotAllowed, status == http.StatusNotImplemented,
		strings.Contains(err.Error(), supermicro.ErrModelUnsupported.Error()):
		return g.fail(bmc.Unsupported, op, "that is not supported by this model or firmware ("+message+")", adviseSupported)
	case status/100 == 4, status/100 == 5:
		return g.fail(bmc.Refused, op, message, "Check that the machine is on and that the BMC's licence includes the console, then try again.")
	}
	return g.fail(bmc.BadReply, op, message, adviseSupported)
}

func describeStatus(status int) string {
	return fmt.Sprintf("HTTP %d %s", status, http.StatusText(status))
}
