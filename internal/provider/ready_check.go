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
			return errors.New("a path starts with / and is spelled as in a URL, such as /healthz")
		}
		return nil
	}
	return schema.SingleNestedAttribute{
		MarkdownDescription: "How to tell that the operating system is up, on the server's `host`. An apply waits for it after it powers a server on.",
		Optional:            true,
		Validators:          []validator.Object{objectRule(pathNeedsHTTP)},
		Attributes: attributes{
			"port": schema.Int64Attribute{MarkdownDescription: "The TCP port.", Required: true, Validators: []validator.Int64{int64validator.Between(1, 65535)}},
			"scheme": enumAttribute("`tcp` passes when the port accepts; `http` and `https` on a status from 200 to 399. The certificate is not checked.",
				"tcp", "http", "https"),
			"path":    schema.StringAttribute{MarkdownDescription: "The path to get, for `http` and `https`.", Optional: true, Validators: stringValidators("Invalid path", checkPath)},
			"timeout": durationAttribute("How long to wait for it to pass.", 20*time.Minute, time.Millisecond),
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
