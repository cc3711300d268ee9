package amt

import (
	"context"
	"fmt"
	"html"
	"strings"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/hardware"
)

const (
	opSetBoot = "set a one-time boot"

	bootConfigID  = "Intel(r) AMT: Boot Configuration 0"
	pxeSourceID   = "Intel(r) AMT: Force PXE Boot"
	roleSingleUse = "<p:Role>1</p:Role>"

	// asReported marks a property that names the settings, and is no option.
	asReported = ""
)

// plainBoot is every writable property of AMT_BootSettingData, in the order that AMT takes them.
// Another console may have left any of them set, and two of them erase the disks at the next boot.
var plainBoot = []struct{ name, value string }{
	{"BIOSPause", "false"},
	{"BIOSSetup", "false"},
	{"BootMediaIndex", "0"},
	{"ConfigurationDataReset", "false"},
	{"ElementName", asReported},
	{"EnforceSecureBoot", "false"}, // It applies to a redirected disk, not to the BIOS's own setting.
	{"FirmwareVerbosity", "0"},
	{"ForcedProgressEvents", "false"},
	{"IDERBootDevice", "0"},
	{"InstanceID", asReported},
	{"LockKeyboard", "false"},
	{"LockPowerButton", "false"},
	{"LockResetButton", "false"},
	{"LockSleepButton", "false"},
	{"OwningEntity", asReported},
	{"PlatformErase", "false"},
	{"ReflashBIOS", "false"},
	{"SecureErase", "false"},
	{"UefiBootNumberOfParams", "0"},
	{"UseIDER", "false"},
	{"UseSOL", "false"},
	{"UseSafeMode", "false"},
	{"UserPasswordBypass", "false"},
}

// BootDeviceSet implements bmclib's BootDeviceSetter.
func (d *driver) BootDeviceSet(ctx context.Context, device string, _, _ bool) (bool, error) {
	var err error
	switch device {
	case bmc.NoOverride:
		err = d.clearBoot(ctx)
	case string(hardware.BootPXE):
		err = d.setPXE(ctx)
	default:
		err = d.fail(bmc.Unsupported, "set a one-time "+device+" boot", "over AMT the provider can only boot from the network", `Use boot.device = "pxe".`)
	}
	return err == nil, err
}

// BootPending always says yes. AMT cannot tell, and no would be taken as proof that the machine has booted.
func (*driver) BootPending(context.Context) (bool, error) { return true, nil }

// clearBoot always writes, as AMT does not show whether a boot is set.
func (d *driver) clearBoot(ctx context.Context) error {
	return d.changeBootOrder(ctx, "clear the boot override", "")
}

func (d *driver) changeBootOrder(ctx context.Context, op, source string) error {
	_, err := d.send(ctx, op, d.invoke(bootConfig, "ChangeBootOrder", selectorSet("InstanceID", bootConfigID), source))
	return err
}

func (d *driver) setPXE(ctx context.Context) error {
	status, err := d.Status(ctx)
	if err != nil {
		return err
	}
	if status.Power != hardware.PowerOff {
		return d.fail(bmc.Refused, opSetBoot, "the machine is "+string(status.Power)+", not off", "Power it off first.")
	}
	// Some versions refuse new boot settings while an earlier boot source is set.
	if err := d.clearBoot(ctx); err != nil {
		return err
	}
	if err := d.resetBootSettings(ctx); err != nil {
		return err
	}
	role := reference("BootConfigSetting", bootConfig, "InstanceID", bootConfigID) + roleSingleUse
	if _, err := d.send(ctx, opSetBoot, d.invoke(bootService, "SetBootConfigRole", "", role)); err != nil {
		return err
	}
	return d.changeBootOrder(ctx, opSetBoot, reference("Source", bootSource, "InstanceID", pxeSourceID))
}

// resetBootSettings writes plainBoot, less the properties that this version of AMT lacks and would refuse.
func (d *driver) resetBootSettings(ctx context.Context) error {
	current, err := d.send(ctx, opSetBoot, d.envelope(actionGet, bootSettings, "", ""))
	if err != nil {
		return err
	}
	if _, found := current.fields["AMT_BootSettingData"]; !found {
		return d.fail(bmc.BadReply, opSetBoot, "its answer has no boot settings", adviseAMT)
	}
	var properties strings.Builder
	for _, property := range plainBoot {
		if value, found := current.fields[property.name]; found {
			if property.value != asReported {
				value = property.value
			}
			fmt.Fprintf(&properties, "<p:%s>%s</p:%[1]s>", property.name, html.EscapeString(value))
		}
	}
	body := fmt.Sprintf(`<p:AMT_BootSettingData xmlns:p="%s">%s</p:AMT_BootSettingData>`, bootSettings, &properties)
	kept, err := d.send(ctx, opSetBoot, d.envelope(actionPut, bootSettings, "", body))
	if err != nil {
		return err
	}
	for _, property := range plainBoot {
		// AMT may insist on secure boot, which does no harm.
		if property.value == "false" && kept.fields[property.name] == "true" && property.name != "EnforceSecureBoot" {
			return d.fail(bmc.Refused, opSetBoot, "it did not turn the boot option "+property.name+" off", adviseRefused)
		}
	}
	return nil
}
