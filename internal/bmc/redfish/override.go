package redfish

import (
	"context"
	"errors"
	"slices"
)

// The properties of Boot that make up the override.
const (
	enabledKey = "BootSourceOverrideEnabled"
	targetKey  = "BootSourceOverrideTarget"
	modeKey    = "BootSourceOverrideMode"
	httpURIKey = "HttpBootUri"
)

// installTargets are those that may start an installer.
var installTargets = []string{"Pxe", "UefiHttp", "Cd", "UsbCd", "RemoteDrive"}

// overridePlace is the resource that holds the override.
type overridePlace int

const (
	placeUnknown overridePlace = iota
	onSystem
	onSettings
)

func settingsLink(system object) string { return system.link("@Redfish.Settings", "SettingsObject") }

func hasOverride(doc object) bool {
	return doc.has("Boot", enabledKey) || doc.has("Boot", targetKey) || len(allowedTargets(doc)) > 0
}

func allowedTargets(doc object) []string {
	return doc.texts("Boot", targetKey+"@Redfish.AllowableValues")
}

func isPending(doc object) bool {
	target := doc.text("Boot", targetKey)
	return doc.text("Boot", enabledKey) == "Once" && target != "None" && target != ""
}

// mayInstall reports an override that would start an installer, once or at every boot.
func mayInstall(doc object) bool {
	enabled := doc.text("Boot", enabledKey)
	return (enabled == "Once" || enabled == "Continuous") && slices.Contains(installTargets, doc.text("Boot", targetKey))
}

// readSettings reads the system's settings object. The reply is empty if it has none.
func (c *controller) readSettings(ctx context.Context, system object) (reply, error) {
	settings, err := c.read(ctx, "read the pending boot settings", settingsLink(system))
	if errors.Is(err, errNotFound) {
		return reply{}, nil
	}
	return settings, err
}

// BootPending implements bmc.Booter.
func (c *controller) BootPending(ctx context.Context) (bool, error) {
	system, err := c.cachedSystem(ctx)
	if err != nil {
		return false, c.publicError(ctx, err)
	}
	if isPending(system.doc) || c.overridePlace == onSystem {
		return isPending(system.doc), nil
	}
	settings, err := c.readSettings(ctx, system.doc)
	if err != nil {
		return false, c.publicError(ctx, err)
	}
	return isPending(settings.doc), nil
}
