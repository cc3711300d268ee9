package provider

import (
	"github.com/hashicorp/terraform-plugin-framework/diag"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fileserver"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/problem"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
)

// bootFileError returns why a planned boot.file cannot be served now. One that is not known yet is left to the apply.
func bootFileError(planned object) error {
	boot := openObject(planned.fields["boot"])
	if !boot.has("file") || planned.text("power") == string(store.PowerOff) {
		return nil
	}
	_, err := fileserver.OpenImage(boot.text("file"))
	return err
}

// warnOfBootFile is for a plan that boots a server. It is no error yet, since the same apply may make the file.
func warnOfBootFile(planned object, name string, diags *diag.Diagnostics) {
	if err := bootFileError(planned); err != nil {
		diags.AddWarning("boot.file cannot be served yet ("+name+")",
			sentence(err.Error())+"\n\nUnless the apply makes the file first, it will fail before any server is powered off.")
	}
}

// requireBootFile is for a replacement, whose servers are released before the apply looks for the file.
func requireBootFile(planned object, name string, diags *diag.Diagnostics) {
	if err := bootFileError(planned); err != nil {
		diags.AddError(string(problem.CannotServe), sentence(err.Error())+"\n\nClaim "+name+" is being replaced, so its servers would be released before the apply looks again. "+
			"Make the file first. If this apply makes it, take the path from a computed attribute of the resource that does.")
	}
}
