package provider

import (
	"errors"
	"net/url"
	"strings"
	"time"

	"github.com/hashicorp/terraform-plugin-framework-timetypes/timetypes"
	"github.com/hashicorp/terraform-plugin-framework-validators/int64validator"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/schema/validator"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
)

type readyCheckModel struct {
	Port    types.Int64          `tfsdk:"port"`
	Scheme  types.String         `tfsdk:"scheme"`
	Path    types.String         `tfsdk:"path"`
	Timeout timetypes.GoDuration `tfsdk:"timeout"`
}

func readyCheckAttribute() schema.SingleNestedAttribute {
	pathNeedsHTTP := func(check objectFields) (attribute, problem string) {
		if check.given("path") && (check.missing("scheme") || check.is("scheme", "tcp")) {
			return "path", "A `path` needs `scheme = \"http\"` or `\"https\"`."
		}
		return "", ""
	}
	checkPath := func(path string) error {
		if _, err := url.ParseRequestURI(path); err != nil || !strings.HasPrefix(path, "/") {
			return errors.New("the path must start with / and be URL-encoded, such as /healthz")
		}
		return nil
	}
	return schema.SingleNestedAttribute{
		MarkdownDescription: "A TCP or HTTP check that shows when the operating system is up. It connects to the server's `host`. " +
			"After powering a server on, the apply waits until the check passes.",
		Optional:   true,
		Validators: []validator.Object{objectRule(pathNeedsHTTP)},
		Attributes: attributes{
			"port": schema.Int64Attribute{MarkdownDescription: "The TCP port to connect to, from 1 to 65535.", Required: true, Validators: []validator.Int64{int64validator.Between(1, 65535)}},
			"scheme": enumAttribute("The type of check: `tcp`, `http` or `https`. A `tcp` check passes when the port accepts a connection. "+
				"The others pass on an HTTP status from 200 to 399. The server's certificate is not verified.",
				"tcp", "http", "https"),
			"path":    schema.StringAttribute{MarkdownDescription: "The URL path to request, such as `/healthz`. Only for `http` and `https`. Defaults to `/`.", Optional: true, Validators: stringValidators("Invalid path", checkPath)},
			"timeout": durationAttribute("How long to wait for the check to pass.", 20*time.Minute, time.Millisecond),
		},
	}
}

func (m *readyCheckModel) readyCheck() *store.ReadyCheck {
	if m == nil {
		return nil
	}
	return &store.ReadyCheck{Scheme: m.Scheme.ValueString(), Port: int(m.Port.ValueInt64()), Path: m.Path.ValueString(), Timeout: duration(m.Timeout)}
}

func readyCheckOf(check *store.ReadyCheck) *readyCheckModel {
	if check == nil {
		return nil
	}
	return &readyCheckModel{Scheme: text(check.Scheme), Port: types.Int64Value(int64(check.Port)), Path: optionalString(check.Path), Timeout: durationOf(check.Timeout)}
}
