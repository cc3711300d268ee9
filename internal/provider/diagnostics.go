package provider

import (
	"context"
	"errors"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/problem"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
)

// atFault names the attribute behind a problem. Where a resource has none of that name, Terraform points at its block.
var atFault = map[problem.Kind]string{
	problem.NoCredentials:     "bmc",
	problem.AlreadyRegistered: "bmc",
	problem.OtherMachine:      "bmc",
	problem.NoSuchServer:      "server_name",
	problem.NameTaken:         "name",
	problem.ClaimBusy:         "name",
	problem.ServerHeld:        "server_name",
	problem.NotHolder:         "claim_id",
	problem.PowerNotIgnored:   "claim_id",
	problem.NoCapacity:        "selector",
	problem.PowerTimedOut:     "power_timeout",
	problem.CannotBoot:        "boot",
	problem.NotReady:          "ready_check",
	problem.NoCall:            "phone_home",
	problem.NoPowerOff:        "boot",
	problem.FileNotRead:       "boot",
	problem.CannotServe:       "boot",
	problem.BadImage:          "install",
	problem.NoDisk:            "install",
	problem.InstallFailed:     "install",
	problem.VersionSkew:       "kubernetes",
	problem.HookFailed:        "hooks",
	problem.Protected:         "deletion_protection",
	problem.TooFewReady:       "min_ready_replicas",
	problem.SettingsIgnored:   "bios",
	problem.BadFirmwareImage:  "firmware",
	problem.FlashFailed:       "firmware",
	problem.TwoBoots:          "boot",
	problem.RolloutBlocked:    "max_unavailable",
}

var faultHeadings = map[bmc.Fault]string{
	bmc.Unreachable:  "The BMC is unreachable",
	bmc.ReplyLost:    "The BMC's reply was lost",
	bmc.LoginRefused: "The BMC refused the login",
	bmc.Untrusted:    "The BMC's address, TLS set-up or certificate is not trusted",
	bmc.Refused:      "The BMC refused the request",
	bmc.Unsupported:  "The BMC does not support this",
	bmc.BadReply:     "The BMC's reply cannot be used",
	bmc.BadAddress:   "The address does not identify one machine",
	bmc.ImageRefused: "The BMC refused the image",
}

// maxErrors keeps a failure of a whole pool readable.
const maxErrors = 10

// report turns an outcome into diagnostics, and tells whether it was a success.
func report(diags *diag.Diagnostics, warnings *problem.Warnings, err error) bool {
	if warnings != nil {
		warn(diags, warnings.List())
	}
	failures := problem.Split(err)
	for i, failure := range failures {
		if i == maxErrors {
			diags.AddError("More servers failed", detail(errors.Join(failures[i:]...)))
			break
		}
		heading, attribute := classify(failure)
		if attribute == "" {
			diags.AddError(heading, detail(failure))
		} else {
			diags.AddAttributeError(path.Root(attribute), heading, detail(failure))
		}
	}
	return err == nil
}

func warn(diags *diag.Diagnostics, warnings []problem.Warning) {
	for _, warning := range warnings {
		diags.AddWarning(warning.Summary, sentence(warning.Detail))
	}
}

func classify(err error) (heading, attribute string) {
	var (
		wrongStore *store.WrongStoreError
		newer      *store.FormatError
		moved      *store.MovedError
		incoming   *store.IncomingError
	)
	switch kind, fault := problem.Of(err), bmc.FaultOf(err); {
	case kind != "":
		return string(kind), atFault[kind]
	case fault == bmc.ImageRefused:
		return faultHeadings[fault], "boot"
	case fault != 0:
		return faultHeadings[fault], "bmc"
	case errors.As(err, &wrongStore):
		return "The resource belongs to another store", ""
	case errors.As(err, &moved):
		return "The fleet has moved to another store", ""
	case errors.As(err, &incoming):
		return "The fleet is still being copied to this store", ""
	case errors.As(err, &newer):
		return "The store is of a newer format", ""
	case errors.Is(err, store.ErrUnavailable):
		return "The store is unavailable", ""
	case errors.Is(err, errTimedOut):
		return "The operation timed out", "timeouts"
	case errors.Is(err, context.Canceled):
		return "The operation was interrupted", ""
	}
	return "The operation failed", ""
}

// detail words a failure for users, to whom "context canceled" says nothing.
func detail(err error) string {
	if !errors.Is(err, context.Canceled) {
		return sentence(err.Error())
	}
	return sentence(strings.ReplaceAll(err.Error(), context.Canceled.Error(), "Terraform stopped the work before it was done")) + "\n\n" +
		"Run the same command again to finish. If this is a claim or a pool, it rolls back the servers that it was adding, and keeps the others as they are now."
}

// sentence starts a message with a capital and ends it with a stop.
func sentence(text string) string {
	first, size := utf8.DecodeRuneInString(text)
	text = string(unicode.ToUpper(first)) + text[size:]
	if strings.HasSuffix(text, ".") || strings.HasSuffix(text, "}") || strings.HasSuffix(text, " -") {
		return text
	}
	return text + "."
}
