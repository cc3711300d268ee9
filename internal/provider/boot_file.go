package provider

import (
	"github.com/hashicorp/terraform-plugin-framework/diag"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/diskimage"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fileserver"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/problem"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
)

// bootFileError returns which local file of a planned boot cannot be served now, and why. One that is not known yet is left to the apply.
func bootFileError(f *fleet.Fleet, planned object) (attribute string, err error) {
	boot := openObject(planned.fields["boot"])
	switch {
	case planned.text("power") == string(store.PowerOff):
		return attribute, nil
	case boot.has("file"):
		_, err = fileserver.OpenImage(boot.text("file"))
		return "boot.file", err
	case !planned.mayHave("install"):
		return attribute, nil
	}
	if install := openObject(planned.fields["install"]); install.has("image") && !diskimage.IsURL(install.text("image")) {
		if _, err = fileserver.OpenImage(install.text("image")); err != nil {
			return "install.image", err
		}
	}
	return "agent_image", f.CheckAgentImage()
}

// warnOfBootFiles is for a plan that boots a server. It is no error yet, since the same apply may make the file.
func warnOfBootFiles(f *fleet.Fleet, planned object, name string, diags *diag.Diagnostics) {
	if attribute, err := bootFileError(f, planned); err != nil {
		diags.AddWarning(attribute+" cannot be served at plan time ("+name+")",
			sentence(err.Error())+"\n\nUnless the apply creates the file first, the apply fails before any server is powered off.")
	}
}

// requireBootFiles is for a replacement, whose servers are released before the apply looks for the file.
func requireBootFiles(f *fleet.Fleet, planned object, name string, diags *diag.Diagnostics) {
	if _, err := bootFileError(f, planned); err != nil {
		diags.AddError(string(problem.CannotServe), sentence(err.Error())+"\n\nClaim "+name+" is being replaced, "+
			"so its servers would be released before the apply checks the file again. Create the file first. If this apply creates it, "+
			"take the path from a computed attribute of the resource that creates it.")
	}
}
