package provider

import (
	"github.com/hashicorp/terraform-plugin-framework-validators/listvalidator"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/plan"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/preflight"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
)

type kubernetesModel struct {
	Version              types.String `tfsdk:"version"`
	ControlPlaneVersions []string     `tfsdk:"control_plane_versions"`
	Bootstrap            types.String `tfsdk:"bootstrap"`
	Role                 types.String `tfsdk:"role"`
	Cluster              types.String `tfsdk:"cluster"`
	Mode                 types.String `tfsdk:"mode"`
	SkipChecks           []string     `tfsdk:"skip_checks"`
}

func kubernetesAttribute() schema.Attribute {
	validVersion := stringValidators("Invalid Kubernetes version", func(text string) error { _, err := preflight.ParseVersion(text); return err })
	return schema.SingleNestedAttribute{
		MarkdownDescription: "Declares the Kubernetes version that the servers run, so that the provider can check for [version skew](../guides/version-skew.md) before it boots " +
			"any of them. Changing it does not install or upgrade anything.",
		Optional: true,
		Attributes: attributes{
			"version": schema.StringAttribute{
				MarkdownDescription: "The Kubernetes version, such as `1.31`, `v1.31.2` or `v1.31.2+k3s1`.", Required: true, Validators: validVersion,
			},
			"control_plane_versions": schema.ListAttribute{
				MarkdownDescription: "The Kubernetes versions of the control plane nodes. " +
					"By default, they are read from the control plane claims and pools in the store that have the same `cluster`.",
				Optional: true, ElementType: types.StringType, Validators: append(eachOf(validVersion), listvalidator.SizeAtMost(maxLabels)),
			},
			"bootstrap": schema.StringAttribute{
				MarkdownDescription: "The tool that joins nodes to the cluster, in lower case. `kubeadm` enables the `KubeadmVersionSkew` check. " +
					"Other values, such as `talos` or `k3s`, enable no extra check.",
				Optional: true, Validators: validName(),
			},
			"role": enumAttribute("The servers' role in the cluster: `worker` or `control_plane`.", store.RoleWorker, store.RoleControlPlane),
			"cluster": schema.StringAttribute{
				MarkdownDescription: "The name of the cluster. Claims and pools with the same name are checked against each other, even if they are in different workspaces.",
				Optional:            true, Validators: validName(),
			},
			"mode": enumAttribute("What to do when a check fails: `enforce` (fail the plan or apply) or `warn` (report a warning and continue).", store.ModeEnforce, store.ModeWarn),
			"skip_checks": schema.ListAttribute{
				MarkdownDescription: "The checks to skip: `KubernetesVersionSkew`, `KubeadmVersionSkew`, `ControlPlaneIsStable`, `ControlPlaneUpgrade`, `FirmwareVersionSkew`, or " +
					"`All` to skip every check.", Optional: true, ElementType: types.StringType,
				Validators: eachOf(oneOf(append([]preflight.Check{plan.SkipAllChecks}, preflight.Checks...)...)),
			},
		},
	}
}

func (m *kubernetesModel) kubernetes() *store.Kubernetes {
	if m == nil {
		return nil
	}
	return &store.Kubernetes{
		Version: m.Version.ValueString(), ControlPlaneVersions: m.ControlPlaneVersions, Bootstrap: m.Bootstrap.ValueString(),
		Role: store.Role(m.Role.ValueString()), Cluster: m.Cluster.ValueString(), Mode: store.CheckMode(m.Mode.ValueString()), SkipChecks: m.SkipChecks,
	}
}

func kubernetesOf(k *store.Kubernetes) *kubernetesModel {
	if k == nil {
		return nil
	}
	return &kubernetesModel{
		Version: text(k.Version), ControlPlaneVersions: k.ControlPlaneVersions, Bootstrap: optionalString(k.Bootstrap),
		Role: text(k.Role), Cluster: optionalString(k.Cluster), Mode: text(k.Mode), SkipChecks: k.SkipChecks,
	}
}
