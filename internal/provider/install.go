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
		MarkdownDescription: "Writes a disk image to the server with the agent, and boots it. It needs the provider's `agent_image`, and excludes `boot`. " +
			"Adding it for a running server, also in place of `boot`, counts that as provisioned, and removing it reinstalls nothing.",
		Optional:   true,
		Validators: []validator.Object{objectvalidator.ConflictsWith(path.MatchRoot("boot")), objectRule(imageIsUsable)},
		Attributes: attributes{
			"image": schema.StringAttribute{
				MarkdownDescription: "The path or URL of a raw or qcow2 image, which may be compressed with gzip, xz or zstd. " +
					"Changing it reinstalls nothing. It is kept in state, and never in the store.",
				Required: true, Validators: notEmpty(),
			},
			"checksum": schema.StringAttribute{
				MarkdownDescription: "`sha256:…` or `sha512:…`, of the file as it is published. A URL needs it.",
				Optional:            true, Validators: stringValidators("Invalid checksum", diskimage.CheckChecksum),
			},
			"revision": schema.StringAttribute{
				MarkdownDescription: "Any text. A server that was installed for another revision is **reinstalled**, on the same disk.",
				Optional:            true, Validators: notEmpty(),
			},
			"timeout": durationAttribute("How long the agent may take to write the image.", time.Hour, time.Millisecond),
			"disk": schema.SingleNestedAttribute{
				MarkdownDescription: "Which disk to overwrite: the smallest that matches and fits. Defaults to the server's metadata `disk`, else to any local disk. Other disks are not touched.",
				Optional:            true, Validators: []validator.Object{objectRule(sizesAreInOrder)},
				Attributes: attributes{
					"path": schema.StringAttribute{
						MarkdownDescription: "Its name in Linux, such as `/dev/nvme0n1`, or a link under `/dev/disk/by-id` or `/dev/disk/by-path`.",
						Optional:            true, Validators: stringValidators("Invalid disk path", checkDiskPath),
					},
					"serial_number": schema.StringAttribute{MarkdownDescription: "Its serial number.", Optional: true, Validators: notEmpty()},
					"min_gib":       size("Its least size, in whole GiB."),
					"max_gib":       size("Its greatest size, in whole GiB."),
					"media":         schema.StringAttribute{MarkdownDescription: "`ssd` or `hdd`.", Optional: true, Validators: oneOf("ssd", "hdd")},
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
		return fmt.Errorf("no disk has the path %q. Give all of it, such as /dev/sda or a link under /dev/disk/by-id", name)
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
