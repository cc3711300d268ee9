package provider

import (
	"context"
	"errors"
	"fmt"

	"github.com/hashicorp/terraform-plugin-framework/attr"
	"github.com/hashicorp/terraform-plugin-framework/function"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/plan"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/preflight"
)

type skewFunction struct{}

func (skewFunction) Metadata(_ context.Context, _ function.MetadataRequest, resp *function.MetadataResponse) {
	resp.Name = "version_skew"
}

func (skewFunction) Definition(_ context.Context, _ function.DefinitionRequest, resp *function.DefinitionResponse) {
	resp.Definition = function.Definition{
		Summary: "Checks whether a worker's Kubernetes version is compatible with its control plane.",
		MarkdownDescription: "Checks whether a worker's Kubernetes version is compatible with its control plane. " +
			"It runs the [checks](../guides/version-skew.md) `KubernetesVersionSkew` and `ControlPlaneIsStable` on the versions that you pass, for use in your own " +
			"`validation`, `precondition` and `check` blocks.",
		Parameters: []function.Parameter{
			function.StringParameter{Name: "worker", MarkdownDescription: "The worker's Kubernetes version, such as `1.31`, `v1.31.2` or `v1.31.2+k3s1`."},
			function.ListParameter{Name: "control_planes", ElementType: types.StringType, MarkdownDescription: "The Kubernetes versions of the control plane nodes. " +
				"The list must not be empty."},
		},
		Return: function.ObjectReturn{AttributeTypes: map[string]attr.Type{"ok": types.BoolType, "reason": types.StringType, "message": types.StringType}},
	}
}

func (skewFunction) Run(ctx context.Context, req function.RunRequest, resp *function.RunResponse) {
	var (
		workerText string
		texts      []*string
	)
	if resp.Error = req.Arguments.Get(ctx, &workerText, &texts); resp.Error != nil {
		return
	}
	worker, err := preflight.ParseVersion(workerText)
	if err != nil {
		resp.Error = function.NewArgumentFuncError(0, err.Error())
		return
	}
	controlPlanes, err := parseControlPlanes(texts)
	if err != nil {
		resp.Error = function.NewArgumentFuncError(1, err.Error())
		return
	}
	resp.Error = resp.Result.Set(ctx, conditionModel(plan.WorkerSkew(worker, controlPlanes)))
}

func parseControlPlanes(texts []*string) (versions []preflight.Version, err error) {
	if len(texts) == 0 {
		return nil, errors.New("the list is empty, so there is nothing to check against. Give it at least one version")
	}
	versions = make([]preflight.Version, len(texts))
	for i, text := range texts {
		if text == nil {
			return nil, fmt.Errorf("element %d is null. Give it a version, or leave it out", i)
		}
		if versions[i], err = preflight.ParseVersion(*text); err != nil {
			return nil, fmt.Errorf("in element %d, %w", i, err)
		}
	}
	return versions, nil
}
