package control

import (
	"context"
	"errors"
	"slices"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc/redfish/client"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc/redfish/resource"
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

// overrideLocation is the resource that holds the override.
type overrideLocation int

const (
	locationUnknown overrideLocation = iota
	onSystem
	onSettings
)

func settingsLink(system resource.Object) string {
	return system.Link("@Redfish.Settings", "SettingsObject")
}

func hasOverride(doc resource.Object) bool {
	return doc.Has("Boot", enabledKey) || doc.Has("Boot", targetKey) || len(allowedTargets(doc)) > 0
}

func allowedTargets(doc resource.Object) []string {
	return doc.Texts("Boot", targetKey+"@Redfish.AllowableValues")
}

func isPending(doc resource.Object) bool {
	target := doc.Text("Boot", targetKey)
	return doc.Text("Boot", enabledKey) == "Once" && target != "None" && target != ""
}

// mayInstall reports an override that would start an installer, once or at every boot.
func mayInstall(doc resource.Object) bool {
	enabled := doc.Text("Boot", enabledKey)
	return (enabled == "Once" || enabled == "Continuous") && slices.Contains(installTargets, doc.Text("Boot", targetKey))
}

// readSettings reads the system's settings object. The reply is empty if it has none.
func (c *Controller) readSettings(ctx context.Context, system resource.Object) (client.Reply, error) {
	settings, err := c.Read(ctx, "read the pending boot settings", settingsLink(system))
	if errors.Is(err, resource.ErrNotFound) {
		return client.Reply{}, nil
	}
	return settings, err
}

// BootPending implements bmc.Booter.
func (c *Controller) BootPending(ctx context.Context) (bool, error) {
	system, err := c.cachedSystem(ctx)
	if err != nil {
		return false, c.PublicError(ctx, err)
	}
	if isPending(system.Doc) || c.overrideLocation == onSystem {
		return isPending(system.Doc), nil
	}
	settings, err := c.readSettings(ctx, system.Doc)
	if err != nil {
		return false, c.PublicError(ctx, err)
	}
	return isPending(settings.Doc), nil
}
