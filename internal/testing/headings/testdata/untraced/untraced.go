package untraced

import "github.com/hashicorp/terraform-plugin-framework/diag"

func Report(diags *diag.Diagnostics, err error) func(string, string) {
	diags.AddError(err.Error(), "")
	title := "A start"
	title += " and an end"
	diags.AddError(title, "")
	return diags.AddWarning
}
