package provider

import (
	"time"

	"github.com/hashicorp/terraform-plugin-framework-timetypes/timetypes"
	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/lifecycle"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
)

type wipeModel struct {
	Method  types.String         `tfsdk:"method"`
	Mode    types.String         `tfsdk:"mode"`
	Timeout timetypes.GoDuration `tfsdk:"timeout"`
}

func wipeFields() attributes {
	return attributes{
		"method": enumAttribute("How to wipe the disks: `bmc` (the BMC runs each drive's secure erase), `agent` (the provider's agent boots on the server and wipes them), or "+
			"`auto` (`bmc` if every drive supports it, and otherwise `agent`).",
			store.WipeAuto, store.WipeByBMC, store.WipeByAgent),
		"mode":    enumAttribute("How much to wipe: `full` or `quick`. A quick wipe erases only partition tables and file system signatures, so the data can still be recovered.", store.WipeFull, store.WipeQuick),
		"timeout": durationAttribute("The time limit for wiping one server.", lifecycle.DefaultWipeTimeout, time.Millisecond),
	}
}

func wipeAttribute() schema.Attribute {
	return schema.SingleNestedAttribute{MarkdownDescription: "Settings for the [disk wipe](../guides/wiping.md) that `on_release = \"wipe\"` performs.", Optional: true, Attributes: wipeFields()}
}

func validateWipe(config object, diags *diag.Diagnostics) {
	if config.has("wipe") && config.known("on_release") && config.text("on_release") != string(store.ReleaseWipe) {
		diags.AddAttributeWarning(path.Root("wipe"), "The wipe settings have no effect", "`wipe` only sets how disks are wiped. To wipe them on release, "+
			"add `on_release = \"wipe\"`.")
	}
}

func (m *wipeModel) wipe() store.Wipe {
	if m == nil {
		return store.Wipe{}
	}
	return store.Wipe{Method: store.WipeMethod(m.Method.ValueString()), Mode: store.WipeMode(m.Mode.ValueString()), Timeout: duration(m.Timeout)}
}

func wipeOf(wipe store.Wipe) *wipeModel {
	if wipe == (store.Wipe{}) {
		return nil
	}
	return &wipeModel{Method: text(wipe.Method), Mode: text(wipe.Mode), Timeout: durationOf(wipe.Timeout)}
}
