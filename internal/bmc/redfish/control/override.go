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

// Values of those properties.
const (
	once        = "Once"
	continuous  = "Continuous"
	diskTarget  = "Hdd"
	setupTarget = "BiosSetup"
)

// installTargets are those that may start an installer, and the set-up in which drives are erased.
var installTargets = []string{"Pxe", "UefiHttp", "Cd", "UsbCd", "RemoteDrive", setupTarget}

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

// allows reports whether a property of Boot may have a value. If the BMC lists none, any may do.
func allows(doc resource.Object, key, value string) bool {
	allowed := doc.Texts("Boot", key+"@Redfish.AllowableValues")
	return len(allowed) == 0 || slices.Contains(allowed, value)
}

func isSet(doc resource.Object) bool {
	enabled, target := doc.Text("Boot", enabledKey), doc.Text("Boot", targetKey)
	return (enabled == once || enabled == continuous) && target != "None" && target != ""
}

// isPending reports a one-time boot that is waiting. An emulated one, and a continuous one into the set-up, wait until they are cleared.
func (c *Controller) isPending(doc resource.Object) bool {
	return isSet(doc) && (doc.Text("Boot", enabledKey) == once || doc.Text("Boot", targetKey) == setupTarget) || c.options.EmulateOneTimeBoot && c.mayInstall(doc)
}

// mayInstall reports an override that would start an installer or the set-up, once or at every boot.
func (c *Controller) mayInstall(doc resource.Object) bool {
	target := doc.Text("Boot", targetKey)
	return isSet(doc) && target != diskTarget && (slices.Contains(installTargets, target) || target == c.options.CDBootTarget)
}

// readSettings reads the system's settings object. The reply is empty if it has none.
func (c *Controller) readSettings(ctx context.Context, system resource.Object) (client.Reply, error) {
	settings, err := c.Read(ctx, "read the pending boot settings", settingsLink(system))
	if errors.Is(err, resource.ErrNotFound) {
		return client.Reply{}, nil
	}
	return settings, err
}

// overrideIs reports whether the override passes the test, in either location.
func (c *Controller) overrideIs(ctx context.Context, test func(resource.Object) bool) (bool, error) {
	system, err := c.cachedSystem(ctx)
	if err != nil {
		return false, c.PublicError(ctx, err)
	}
	if test(system.Doc) || c.overrideLocation == onSystem {
		return test(system.Doc), nil
	}
	settings, err := c.readSettings(ctx, system.Doc)
	if err != nil {
		return false, c.PublicError(ctx, err)
	}
	return test(settings.Doc), nil
}

// BootPending implements bmc.Booter.
func (c *Controller) BootPending(ctx context.Context) (bool, error) {
	if pending, err := c.overrideIs(ctx, c.isPending); pending || err != nil {
		return pending, err
	}
	attributes, err := c.readAttributes(ctx, c.cached.Doc)
	if err != nil {
		return false, c.PublicError(ctx, err)
	}
	return bootsVirtualCD(attributes.Doc), nil
}
