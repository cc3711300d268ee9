package provider

import (
	"context"
	"slices"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-go/tftypes"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/diskimage"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fileserver"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/problem"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/hook"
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

// requireBootFiles is for a replacement, whose servers are released, and perhaps wiped, before the apply reads any file.
func requireBootFiles(ctx context.Context, f *fleet.Fleet, planned, config object, settings store.Settings, name string, diags *diag.Diagnostics) {
	kind := problem.CannotServe
	_, err := bootFileError(f, planned)
	if install := openObject(planned.fields["install"]); err == nil && settings.Power != store.PowerOff && install.has("image") && install.known("checksum") {
		kind, err = problem.BadImage, f.CheckDiskImage(ctx, *settings.Boot.Install, config.mayHave("user_data", "user_data_wo", "seed"))
	}
	if err != nil {
		diags.AddError(string(kind), sentence(err.Error())+"\n\nClaim "+name+" is being replaced, "+
			"so its servers would be released before the apply checks the file again. Correct this first. If this apply creates the file, "+
			"take the path from a computed attribute of the resource that creates it.\n\n"+
			"`terraform destroy` plans the replacement first, and so stops here too. `terraform destroy -refresh=false` does not.")
	}
}

// warnOfMissingHooks is no error, since the same apply may make the program.
func warnOfMissingHooks(claim object, name string, diags *diag.Diagnostics, hooks ...string) {
	var failures []string
	for _, which := range hooks {
		// Only the program has to be known, and not its arguments.
		var command []tftypes.Value
		var program string
		if openObject(claim.fields["hooks"]).fields[which].As(&command) != nil || len(command) == 0 || command[0].As(&program) != nil {
			continue
		}
		if err := hook.Check(program); err != nil {
			failures = append(failures, sentence(err.Error()))
		}
	}
	if failures != nil {
		diags.AddWarning("A hook cannot be run at plan time ("+name+")", strings.Join(slices.Compact(failures), "\n")+
			"\n\nGive a program on the PATH, or an executable file. A relative path starts at Terraform's working directory. An apply fails when it reaches this hook.")
	}
}

// warnOfMissingFirmware is no error, since an apply reads only the images that some server needs.
func warnOfMissingFirmware(firmware store.Firmware, name string, diags *diag.Diagnostics) {
	var failures []string
	for _, update := range firmware.Updates {
		if diskimage.IsURL(update.Image) {
			continue
		}
		if _, err := fileserver.OpenImage(update.Image); err != nil && !slices.Contains(failures, sentence(err.Error())) {
			failures = append(failures, sentence(err.Error()))
		}
	}
	if failures != nil {
		diags.AddWarning("A firmware image cannot be read at plan time ("+name+")", strings.Join(failures, "\n")+
			"\n\nIf a server needs that update and the file is still missing, the apply fails before that server is powered off.")
	}
}
