package provider

import (
	"context"
	"strings"
	"time"

	"github.com/hashicorp/terraform-plugin-framework-timetypes/timetypes"
	"github.com/hashicorp/terraform-plugin-framework-validators/listvalidator"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/schema/validator"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/hook"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
)

const maxHookArguments = 256

type hooksModel struct {
	BeforeShutdown []string             `tfsdk:"before_shutdown"`
	AfterReady     []string             `tfsdk:"after_ready"`
	Timeout        timetypes.GoDuration `tfsdk:"timeout"`
}

func hooksAttribute() schema.Attribute {
	command := func(description string) schema.Attribute {
		return schema.ListAttribute{
			MarkdownDescription: description, Optional: true, ElementType: types.StringType,
			Validators: []validator.List{listvalidator.NoNullValues(), listvalidator.SizeBetween(1, maxHookArguments), startsWithProgram{}},
		}
	}
	return schema.SingleNestedAttribute{
		MarkdownDescription: "Commands to run for each server, for example to drain it before a reinstall. They run on the machine that runs Terraform. " +
			"Each command is a list of a program and its arguments, and is run without a shell. See [Hooks](../guides/operating-pools.md#hooks).",
		Optional: true,
		Attributes: attributes{
			"before_shutdown": command("The command to run before a running server is powered off. If it fails, the server keeps running and the apply fails."),
			"after_ready":     command("The command to run after a server has been started and is ready. If it fails, the apply fails, and the next apply runs it again."),
			"timeout":         durationAttribute("The time limit for each run of a hook.", hook.DefaultTimeout, time.Millisecond),
		},
	}
}

// startsWithProgram catches what would otherwise fail only in the middle of a rollout.
type startsWithProgram struct{ noDescription }

func (startsWithProgram) ValidateList(_ context.Context, req validator.ListRequest, resp *validator.ListResponse) {
	arguments := req.ConfigValue.Elements()
	if len(arguments) == 0 || arguments[0].IsUnknown() || arguments[0].IsNull() {
		return
	}
	program := arguments[0].(types.String).ValueString()
	// A path may have spaces in it.
	first, _, hasMore := strings.Cut(program, " ")
	if first == "" || hasMore && !strings.ContainsAny(first, `/\`) {
		resp.Diagnostics.AddAttributeError(req.Path, "Invalid hook", "The first element must be only the program, because the command is not run through a shell. "+
			"Write [\"./drain.sh\", \"--force\"], or [\"sh\", \"-c\", \"kubectl drain \\\"$BAREMETAL_SERVER_NAME\\\"\"].")
	}
}

func (m *hooksModel) hooks() store.Hooks {
	if m == nil {
		return store.Hooks{}
	}
	return store.Hooks{BeforeShutdown: m.BeforeShutdown, AfterReady: m.AfterReady, Timeout: duration(m.Timeout)}
}
