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
		"method": enumAttribute("`bmc` (each drive's secure erase), `agent`, or `auto`: the BMC if every drive offers that, and otherwise the agent.",
			store.WipeAuto, store.WipeByBMC, store.WipeByAgent),
		"mode":    enumAttribute("`full`, or `quick`: only partition tables and signatures, so that the data can still be recovered.", store.WipeFull, store.WipeQuick),
		"timeout": durationAttribute("How long one server's wipe may take.", lifecycle.DefaultWipeTimeout, time.Millisecond),
	}
}

func wipeAttribute() schema.Attribute {
	return schema.SingleNestedAttribute{MarkdownDescription: "How `on_release = \"wipe\"` wipes the disks.", Optional: true, Attributes: wipeFields()}
}

func validateWipe(config object, diags *diag.Diagnostics) {
	if config.has("wipe") && config.known("on_release") && config.text("on_release") != string(store.ReleaseWipe) {
		diags.AddAttributeWarning(path.Root("wipe"), "The wipe settings have no effect", "`wipe` only says how to wipe. Add `on_release = \"wipe\"`.")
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
