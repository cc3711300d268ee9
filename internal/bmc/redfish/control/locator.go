package control

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc/redfish/client"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc/redfish/resource"
)

const (
	opLocator = "switch the locator light"

	locatorKey = "LocationIndicatorActive"
	ledKey     = "IndicatorLED"

	// locatorTimeout is how long a light may take to show a change that was accepted.
	locatorTimeout    = 2 * time.Second
	maxLocatorChassis = 8
)

// light is one property that stands for the locator light, with the values that mean the wanted state, best first.
type light struct {
	key    string
	values []any
}

func lightsFor(system resource.Object, on bool) []light {
	lit, dark := []any{"Blinking", "Lit"}, []any{"Off"}
	if dellLocator.matches(system) {
		lit, dark = []any{"Blinking"}, []any{"Lit", "Off"}
	}
	if !on {
		lit = dark
	}
	return []light{{locatorKey, []any{on}}, {ledKey, lit}}
}

func (l light) matches(doc resource.Object) bool { return slices.Contains(l.values, doc.Value(l.key)) }

// allowedValues returns the values that a resource may take.
func (l light) allowedValues(doc resource.Object) []any {
	if !doc.Has(l.key) {
		return nil
	}
	allowed := doc.Texts(l.key + "@Redfish.AllowableValues")
	return slices.DeleteFunc(slices.Clone(l.values), func(value any) bool {
		return len(allowed) > 0 && !slices.Contains(allowed, fmt.Sprint(value))
	})
}

// SetLocator implements bmc.Locator. It tries the system, and then the chassis that hold no other system.
func (c *Controller) SetLocator(ctx context.Context, on bool) (string, error) {
	system, err := c.cachedSystem(ctx)
	if err != nil {
		return "", c.PublicError(ctx, err)
	}
	chassis := system.Doc.Links("Links", "Chassis")
	var firstErr error
	for i, link := range append([]string{c.systemLink}, chassis[:min(len(chassis), maxLocatorChassis)]...) {
		edit := &lightEdit{resourceEdit{Controller: c, opRead: opLocator, link: link, current: system}}
		if i > 0 {
			edit.current, err = c.Read(ctx, opLocator, link)
			if errors.Is(err, resource.ErrNotFound) || len(edit.current.Doc.Links("Links", "ComputerSystems")) > 1 {
				continue
			}
			if err != nil {
				return "", c.PublicError(ctx, err)
			}
		}
		for _, l := range lightsFor(system.Doc, on) {
			for _, value := range l.allowedValues(edit.current.Doc) {
				err := edit.set(ctx, l, value)
				if err == nil {
					return edit.reading(l), nil
				}
				if bmc.FaultOf(err) != bmc.Refused {
					return "", err
				}
				firstErr = cmp.Or(firstErr, err)
			}
		}
	}
	return "", cmp.Or(firstErr, c.NewError(bmc.Unsupported, opLocator, "neither the system nor its chassis has a locator light",
		"Find the machine by its serial number, or try the BMC's ipmi:// address."))
}

// lightEdit changes the light of one system or chassis.
type lightEdit struct{ resourceEdit }

func (e *lightEdit) reading(l light) string {
	return bmc.CleanText(fmt.Sprintf("%s reads %v", l.key, e.current.Doc.Value(l.key)))
}

// set writes a value, unless the light is as wanted, and reads it back.
func (e *lightEdit) set(ctx context.Context, l light, value any) error {
	if l.matches(e.current.Doc) {
		return nil
	}
	req := client.Request{Op: opLocator, Method: http.MethodPatch, Link: e.link, Body: resource.Object{l.key: value}, Mutates: true}
	got, writeErr := e.submit(ctx, req)
	if writeErr == nil {
		writeErr = e.CheckWrite(ctx, req, got)
	}
	if writeErr != nil && bmc.FaultOf(writeErr) != bmc.ReplyLost {
		return writeErr
	}
	err := bmc.Poll(ctx, min(locatorTimeout, e.RequestTimeout()), func() (bool, error) {
		err := e.refresh(ctx)
		return l.matches(e.current.Doc), err
	})
	if errors.Is(err, bmc.ErrWaitOver) {
		return cmp.Or(writeErr, e.NewError(bmc.Refused, opLocator, "it accepted the change, but "+e.Sanitize(e.reading(l)), bmc.AdviseFirmware))
	}
	return err
}
