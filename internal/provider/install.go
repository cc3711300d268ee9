package provider

import (
	"fmt"
	"strings"
	"time"

	"github.com/hashicorp/terraform-plugin-framework-timetypes/timetypes"
	"github.com/hashicorp/terraform-plugin-framework-validators/int64validator"
	"github.com/hashicorp/terraform-plugin-framework-validators/objectvalidator"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/schema/validator"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/diskimage"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/hardware"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
)

type installModel struct {
	Image    types.String         `tfsdk:"image"`
	Checksum types.String         `tfsdk:"checksum"`
	Revision types.String         `tfsdk:"revision"`
	Disk     *diskModel           `tfsdk:"disk"`
	Timeout  timetypes.GoDuration `tfsdk:"timeout"`
}

type diskModel struct {
	Path         types.String `tfsdk:"path"`
	SerialNumber types.String `tfsdk:"serial_number"`
	MinGiB       types.Int64  `tfsdk:"min_gib"`
	MaxGiB       types.Int64  `tfsdk:"max_gib"`
	Media        types.String `tfsdk:"media"`
}

func installAttribute() schema.Attribute {
	size := func(description string) schema.Attribute {
		return schema.Int64Attribute{MarkdownDescription: description, Optional: true, Validators: []validator.Int64{int64validator.AtLeast(1)}}
	}
	return schema.SingleNestedAttribute{
		MarkdownDescription: "[Installs a disk image](../guides/cloud-image.md) on the server, and boots it. " +
			"The image is written by the provider's agent, so this requires `agent_image` in the provider configuration. Conflicts with `boot`. " +
			"If the server is already running when you add `install` or switch to it from `boot`, it is marked as provisioned and is not reinstalled. " +
			"Removing `install` does not reinstall the server.",
		Optional:   true,
		Validators: []validator.Object{objectvalidator.ConflictsWith(path.MatchRoot("boot")), objectRule(imageIsUsable)},
		Attributes: attributes{
			"image": schema.StringAttribute{
				MarkdownDescription: "The local path or URL of a raw or qcow2 disk image, optionally compressed with gzip, xz or zstd. Changing it does not reinstall the server. " +
					"It is saved in Terraform's state, but not in the store.",
				Required: true, Validators: notEmpty(),
			},
			"checksum": schema.StringAttribute{
				MarkdownDescription: "The checksum of the image file as published, before any decompression, as `sha256:…` or `sha512:…`. Required if `image` is a URL.",
				Optional:            true, Validators: stringValidators("Invalid checksum", diskimage.CheckChecksum),
			},
			"revision": schema.StringAttribute{
				MarkdownDescription: "An arbitrary string that identifies the installation. Changing it **reinstalls** the server, on the same disk.",
				Optional:            true, Validators: notEmpty(),
			},
			"timeout": durationAttribute("The time limit for the agent to write the image.", time.Hour, time.Millisecond),
			"disk": schema.SingleNestedAttribute{
				MarkdownDescription: "Selects the disk to overwrite. The smallest disk that matches and is large enough for the image is used, and other disks are not touched. " +
					"Defaults to the disk named by `disk` in the server's `metadata`, or else to any local disk.",
				Optional: true, Validators: []validator.Object{objectRule(sizesAreInOrder)},
				Attributes: attributes{
					"path": schema.StringAttribute{
						MarkdownDescription: "The disk's Linux device path, such as `/dev/nvme0n1`, or a link under `/dev/disk/by-id` or `/dev/disk/by-path`.",
						Optional:            true, Validators: stringValidators("Invalid disk path", checkDiskPath),
					},
					"serial_number": schema.StringAttribute{MarkdownDescription: "The disk's serial number.", Optional: true, Validators: notEmpty()},
					"min_gib":       size("The minimum size of the disk, in whole GiB."),
					"max_gib":       size("The maximum size of the disk, in whole GiB."),
					"media":         schema.StringAttribute{MarkdownDescription: "The type of disk: `ssd` or `hdd`.", Optional: true, Validators: oneOf("ssd", "hdd")},
				},
			},
		},
	}
}

func imageIsUsable(install objectFields) (attribute, problem string) {
	// A checksum has a validator of its own.
	if !install.given("image") || install["checksum"].IsUnknown() || install.given("checksum") && diskimage.CheckChecksum(install.text("checksum")) != nil {
		return "", ""
	}
	if err := diskimage.CheckSource(install.text("image"), install.text("checksum")); err != nil {
		return "image", sentence(err.Error())
	}
	return "", ""
}

// checkDiskPath catches what would otherwise show only once the server has been powered off.
func checkDiskPath(name string) error {
	if !strings.HasPrefix(name, "/dev/") || name != strings.TrimSpace(name) {
		return fmt.Errorf("%q is not a full disk path. Give the whole path, such as /dev/sda or a link under /dev/disk/by-id", name)
	}
	return nil
}

func sizesAreInOrder(disk objectFields) (attribute, problem string) {
	if disk.given("min_gib") && disk.given("max_gib") && disk["min_gib"].(types.Int64).ValueInt64() > disk["max_gib"].(types.Int64).ValueInt64() {
		return "max_gib", "`max_gib` is less than `min_gib`, so no disk would match."
	}
	return "", ""
}

func (m *installModel) boot() *store.Boot {
	if m == nil {
		return nil
	}
	image := &store.DiskImage{Location: m.Image.ValueString(), Checksum: m.Checksum.ValueString()}
	if d := m.Disk; d != nil {
		image.Disk = store.DiskSelector{
			Path: d.Path.ValueString(), SerialNumber: d.SerialNumber.ValueString(), MinGiB: d.MinGiB.ValueInt64(), MaxGiB: d.MaxGiB.ValueInt64(), Media: d.Media.ValueString(),
		}
	}
	return &store.Boot{Device: hardware.BootCD, Revision: m.Revision.ValueString(), Timeout: duration(m.Timeout), Install: image}
}

// installOf keeps the image of last, which the store does not have.
func installOf(boot *store.Boot, last *installModel) *installModel {
	if !boot.Installs() {
		return nil
	}
	m := &installModel{Checksum: optionalString(boot.Install.Checksum), Revision: optionalString(boot.Revision), Timeout: durationOf(boot.Timeout)}
	if last != nil {
		m.Image = last.Image
	}
	if d := boot.Install.Disk; d != (store.DiskSelector{}) {
		m.Disk = &diskModel{
			Path: optionalString(d.Path), SerialNumber: optionalString(d.SerialNumber), MinGiB: optionalNumber(d.MinGiB), MaxGiB: optionalNumber(d.MaxGiB), Media: optionalString(d.Media),
		}
	}
	return m
}
