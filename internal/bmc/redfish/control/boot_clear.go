package control

import (
	"context"
	"errors"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc/redfish/resource"
)

// clearOverride clears every override that may start an installer.
func (c *Controller) clearOverride(ctx context.Context) error {
	system, err := c.cachedSystem(ctx)
	if err != nil {
		return c.PublicError(ctx, err)
	}
	if err := c.clearLocations(ctx, c.mayInstall); err != nil {
		return err
	}
	return c.clearAttributes(ctx, system.Doc)
}

// clearLocations clears both locations that may hold an unwanted override, and fails if either still does.
func (c *Controller) clearLocations(ctx context.Context, unwanted func(resource.Object) bool) error {
	locations := []overrideLocation{onSettings, onSystem}
	if c.overrideLocation == onSystem {
		locations = locations[1:]
	}
	var refused []*bootEdit
	for _, location := range locations {
		edit := &bootEdit{Controller: c, op: opClearBoot, location: location}
		if err := edit.clear(ctx, unwanted); errors.As(err, new(notAppliedError)) {
			refused = append(refused, edit)
		} else if err != nil {
			return err
		}
	}
	// One location may only mirror the other, and so be clear by now.
	for _, edit := range refused {
		if err := edit.refresh(ctx); err != nil {
			return err
		}
		if unwanted(edit.current.Doc) {
			return c.PublicError(ctx, edit.notApplied)
		}
	}
	return nil
}

func (e *bootEdit) clear(ctx context.Context, unwanted func(resource.Object) bool) error {
	e.harmlessIfLate = true
	if err := e.refresh(ctx); err != nil {
		return err
	}
	// BMCs differ in which of these they take. Some can only be pointed at the disk.
	changes := []resource.Object{{enabledKey: "Disabled"}}
	if allows(e.current.Doc, targetKey, "None") {
		changes = append(changes, resource.Object{targetKey: "None"}, resource.Object{enabledKey: "Disabled", targetKey: "None"})
	}
	if allows(e.current.Doc, targetKey, diskTarget) {
		changes = append(changes, resource.Object{targetKey: diskTarget})
	}
	return e.apply(ctx, func(doc resource.Object) bool { return !unwanted(doc) }, changes...)
}
