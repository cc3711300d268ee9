package main

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/inventory"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/hardware"
)

var checkCommand = command{
	name:      "check",
	arguments: "ADDRESS",
	summary:   "Show what a BMC supports, and what the provider would do with it",
	details:   "It only reads, and needs no store. The exit status is 1 if the provider could not use the machine.\n\n" + loginsHelp,
	setUp: func(flags *flag.FlagSet) action {
		var b bmcFlags
		b.declare(flags)
		b.declareOptions(flags)
		return b.check
	},
}

// checkView has its findings only if the machine could be read.
type checkView struct {
	Address string `json:"address"`
	Usable  bool   `json:"usable"`
	Error   string `json:"error,omitempty"`
	*Findings
}

// Findings is exported for encoding/json's sake. What is not offered is empty.
type Findings struct {
	System            string                         `json:"system"`
	Login             string                         `json:"login"`
	Certificate       string                         `json:"certificate"`
	CertificateSHA256 string                         `json:"certificate_sha256"`
	Expand            string                         `json:"expand"`
	PowerState        hardware.PowerState            `json:"power_state"`
	Health            hardware.Health                `json:"health"`
	Problems          []string                       `json:"problems"`
	Hardware          hardware.Inventory             `json:"hardware"`
	NeverMatch        []string                       `json:"never_match"`
	PowerOn           string                         `json:"power_on"`
	GracefulOff       string                         `json:"graceful_off"`
	ForcedOff         string                         `json:"forced_off"`
	Boot              map[hardware.BootDevice]string `json:"boot"`
	TakesHTTPImage    bool                           `json:"takes_http_image"`
	SeedSlot          hardware.SeedSlot              `json:"seed_slot"`
	SeedSlotPath      string                         `json:"seed_slot_path"`
	BootsAgent        bool                           `json:"boots_agent"`
	SecureErase       hardware.SecureErase           `json:"secure_erase"`
	SecureEraseReason string                         `json:"secure_erase_reason"`
	BIOSSettings      feature                        `json:"bios_settings"`
	SecureBoot        feature                        `json:"secure_boot"`
	FirmwareInventory feature                        `json:"firmware_inventory"`
	FirmwareUpdates   feature                        `json:"firmware_updates"`
	Options           hardware.Options               `json:"options"`
	Exceptions        []bmc.Exception                `json:"exceptions"`
	Claimable         bool                           `json:"claimable"`
	Objection         string                         `json:"objection"`
}

func (b *bmcFlags) check(ctx context.Context, c *console, args []string) error {
	f, endpoint, login, err := b.open(c, args[0])
	if err != nil {
		return err
	}
	found, failure := f.Assess(ctx, endpoint)
	failure = b.withFlagAdvice(failure)
	view := checkView{Address: endpoint.Address, Usable: failure == nil}
	if failure != nil {
		view.Error = failure.Error()
	}
	if found != nil {
		view.Findings = viewFindings(found, describeTrust(endpoint, login))
		view.Options = endpoint.Options
		if found.HealthUnread != nil {
			c.note("The baremetal_health data source would fail here: %v", b.withFlagAdvice(found.HealthUnread))
		}
	}
	switch {
	case c.json:
		err = writeJSON(c.stdout, view)
	case found != nil:
		err = writeTable(c.stdout, []string{"CHECK", "RESULT"}, view.rows(), slices.Clone)
	}
	return errors.Join(failure, err)
}

func describeTrust(endpoint fleet.Endpoint, login bmc.Credentials) string {
	switch address, _ := bmc.ParseAddress(endpoint.Address); {
	case !address.UsesTLS():
		return "none: this address has no TLS"
	case login.InsecureSkipVerify:
		return "not checked"
	case login.TrustOnFirstUse:
		return "would be pinned at registration"
	case login.CACertPEM != "":
		return "verified by --ca-file"
	}
	return "verified by this computer's authorities"
}

func viewFindings(a *inventory.Assessment, trust string) *Findings {
	profile, power := a.Facts.Profile, a.Methods.Power
	found := &Findings{
		System: profile.SystemPath, Login: profile.Login, Certificate: trust, CertificateSHA256: profile.CertificateSHA256, Expand: a.Methods.Expand,
		PowerState: a.Status.Power, Health: a.Status.Health, Problems: append([]string{}, a.Problems...),
		Hardware: a.Facts.Hardware, NeverMatch: append([]string{}, a.NeverMatch...),
		PowerOn: power[bmc.TurnOn], GracefulOff: power[bmc.ShutDown], ForcedOff: power[bmc.CutPower],
		SeedSlot: cmp.Or(a.Methods.SeedSlot, hardware.SeedSlotNone), SeedSlotPath: a.Methods.Seed,
		Exceptions: append([]bmc.Exception{}, a.Methods.Exceptions...),
		Boot:       map[hardware.BootDevice]string{}, TakesHTTPImage: a.Facts.TakesHTTPImage, Claimable: a.RejectReason == "", Objection: a.RejectReason,
	}
	found.BIOSSettings, found.SecureBoot = biosFeature(a.Settings), secureBootFeature(a.Settings)
	found.FirmwareInventory, found.FirmwareUpdates = firmwareInventoryFeature(a.Settings), firmwareUpdateFeature(a.Settings)
	found.BootsAgent = slices.Contains(a.Facts.BootDevices, hardware.BootCD)
	if found.SecureEraseReason = whyNoErase(a); a.StorageUnread == nil {
		found.SecureErase = a.Storage.SecureErase()
	}
	if a.HealthUnread != nil {
		found.Problems = nil
	}
	for _, device := range a.Facts.BootDevices {
		found.Boot[device] = a.Methods.Boot[device]
	}
	return found
}

// whyNoErase is empty if the BMC can erase every drive.
func whyNoErase(a *inventory.Assessment) string {
	storage := a.Storage
	lacking := slices.DeleteFunc(slices.Clone(storage.Drives), func(drive hardware.StorageDrive) bool { return drive.CanErase })
	switch {
	case a.StorageUnread != nil:
		return a.StorageUnread.Error()
	case len(lacking) > 0:
		return fmt.Sprintf("it offers no erase for %d of %d drives", len(lacking), len(storage.Drives))
	case len(storage.Volumes) > 0:
		return fmt.Sprintf("drives are in the RAID volume %q", storage.Volumes[0].Name)
	case storage.Incomplete != "":
		return storage.Incomplete
	case len(storage.Drives) == 0:
		return "it lists no drives"
	}
	return ""
}

func (v checkView) rows() [][]string {
	const notOffered = "not offered"
	hw, boot := v.Hardware, maps.Clone(v.Boot)
	if boot[hardware.BootHTTP] != "" && !v.TakesHTTPImage {
		boot[hardware.BootHTTP] += ", with the image from DHCP only"
	}
	for device, method := range boot {
		if v.Options.EmulateOneTimeBoot {
			boot[device] = method + ", set back to disk once a ready_check passes"
		}
	}
	claim := "would take it"
	if !v.Claimable {
		claim = "would skip it: it " + v.Objection
	}
	rows := [][]string{
		{"address", v.Address}, {"system", v.System}, {"login", v.Login}, {"certificate", v.Certificate}, {"certificate SHA-256", v.CertificateSHA256},
		{"$expand", cmp.Or(v.Expand, notOffered)},
		{"manufacturer", optionalString(hw.Manufacturer)}, {"model", optionalString(hw.Model)}, {"serial number", optionalString(hw.SerialNumber)},
		{"SKU", optionalString(hw.SKU)}, {"UUID", optionalString(hw.UUID)},
		{"BIOS version", optionalString(hw.BIOSVersion)}, {"BMC version", optionalString(hw.BMCVersion)},
		{"CPU sockets", optionalString(hw.CPUSockets)}, {"CPU cores", optionalString(hw.CPUCores)}, {"memory (GiB)", optionalString(hw.MemoryGiB)},
		{"drives", optionalCount(hw.Drives)}, {"GPUs", optionalCount(hw.GPUs)}, {"MACs", cmp.Or(strings.Join(hw.MACs, " "), optionalCount(hw.MACs))},
		{"can never match", strings.Join(v.NeverMatch, ", ")},
		{"power on", cmp.Or(v.PowerOn, notOffered)}, {"graceful off", cmp.Or(v.GracefulOff, notOffered)}, {"forced off", cmp.Or(v.ForcedOff, notOffered)},
	}
	for _, device := range []hardware.BootDevice{hardware.BootPXE, hardware.BootHTTP, hardware.BootCD} {
		rows = append(rows, []string{"boot " + string(device), cmp.Or(boot[device], notOffered)})
	}
	seed := map[hardware.SeedSlot]string{
		hardware.SeedSlotWithCD: v.SeedSlotPath + ", beside a CD",
		hardware.SeedSlotAlone:  v.SeedSlotPath + ", but not beside a CD",
	}
	rows = append(rows, []string{"seed slot", cmp.Or(seed[v.SeedSlot], notOffered)})
	agent := "no: it has no virtual CD to boot from"
	if v.BootsAgent {
		agent = "yes, from the virtual CD"
	}
	erase := map[hardware.SecureErase]string{hardware.SecureEraseAll: "yes, every drive", hardware.SecureEraseNotAll: "no: ", hardware.SecureEraseUnknown: notTold + ": "}
	rows = append(rows, []string{"boots the agent", agent}, []string{"erases drives", erase[v.SecureErase] + v.SecureEraseReason})
	rows = append(rows, []string{"BIOS settings", v.BIOSSettings.String()}, []string{"secure boot", v.SecureBoot.String()},
		[]string{"firmware inventory", v.FirmwareInventory.String()}, []string{"firmware updates", v.FirmwareUpdates.String()})
	for _, exception := range v.Exceptions {
		rows = append(rows, []string{"exception " + exception.Name, exception.Effect + " (" + exception.Source + ")"})
	}
	rows = append(rows, []string{"power state", string(v.PowerState)}, []string{"health", string(v.Health)})
	for _, problem := range v.Problems {
		rows = append(rows, []string{"problem", problem})
	}
	return append(rows, []string{"a default claim", claim})
}

const notTold = "not told"

func optionalString[T any](value *T) string {
	if value == nil {
		return notTold
	}
	return fmt.Sprint(*value)
}

func optionalCount[T any](parts []T) string {
	if parts == nil {
		return notTold
	}
	return fmt.Sprint(len(parts))
}
