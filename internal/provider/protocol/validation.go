package protocol

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/hashicorp/terraform-plugin-go/tfprotov6"
	"github.com/hashicorp/terraform-plugin-go/tftypes"
)

// validationServer makes validation errors show the line that is wrong. Terraform cannot follow a path
// into a nested attribute, and shows the block's first line instead.
type validationServer struct{ frameworkServer }

func (s validationServer) ValidateProviderConfig(ctx context.Context, req *tfprotov6.ValidateProviderConfigRequest) (*tfprotov6.ValidateProviderConfigResponse, error) {
	resp, err := s.frameworkServer.ValidateProviderConfig(ctx, req)
	if err == nil {
		locate(resp.Diagnostics)
	}
	return resp, err
}

func (s validationServer) ValidateResourceConfig(ctx context.Context, req *tfprotov6.ValidateResourceConfigRequest) (*tfprotov6.ValidateResourceConfigResponse, error) {
	resp, err := s.frameworkServer.ValidateResourceConfig(ctx, req)
	if err == nil {
		locate(resp.Diagnostics)
	}
	return resp, err
}

func (s validationServer) ValidateDataResourceConfig(ctx context.Context, req *tfprotov6.ValidateDataResourceConfigRequest) (*tfprotov6.ValidateDataResourceConfigResponse, error) {
	resp, err := s.frameworkServer.ValidateDataResourceConfig(ctx, req)
	if err == nil {
		locate(resp.Diagnostics)
	}
	return resp, err
}

func (s validationServer) ValidateListResourceConfig(ctx context.Context, req *tfprotov6.ValidateListResourceConfigRequest) (*tfprotov6.ValidateListResourceConfigResponse, error) {
	resp, err := s.frameworkServer.ValidateListResourceConfig(ctx, req)
	if err == nil {
		locate(resp.Diagnostics)
	}
	return resp, err
}

func (s validationServer) ValidateActionConfig(ctx context.Context, req *tfprotov6.ValidateActionConfigRequest) (*tfprotov6.ValidateActionConfigResponse, error) {
	resp, err := s.frameworkServer.ValidateActionConfig(ctx, req)
	if err == nil {
		locate(resp.Diagnostics)
	}
	return resp, err
}

func hasError(diagnostics []*tfprotov6.Diagnostic) bool {
	return slices.ContainsFunc(diagnostics, func(d *tfprotov6.Diagnostic) bool { return d.Severity == tfprotov6.DiagnosticSeverityError })
}

// locate points each diagnostic at its top-level attribute, and names the whole path in its text.
func locate(diagnostics []*tfprotov6.Diagnostic) {
	for _, d := range diagnostics {
		steps := d.Attribute.Steps()
		if len(steps) < 2 {
			continue
		}
		d.Attribute = tftypes.NewAttributePathWithSteps(steps[:1])
		if name := formatPath(steps); !strings.Contains(d.Detail, name) {
			d.Detail = "In " + name + ": " + d.Detail
		}
	}
}

// formatPath writes a path as HCL does.
func formatPath(steps []tftypes.AttributePathStep) string {
	var name strings.Builder
	for _, step := range steps {
		switch step := step.(type) {
		case tftypes.AttributeName:
			fmt.Fprintf(&name, ".%s", step)
		case tftypes.ElementKeyString:
			fmt.Fprintf(&name, "[%q]", step)
		case tftypes.ElementKeyInt:
			fmt.Fprintf(&name, "[%d]", step)
		}
	}
	return strings.TrimPrefix(name.String(), ".")
}
