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
		MarkdownDescription: "The Kubernetes version that the servers run, to be checked for [skew](../guides/version-skew.md) before any is booted. " +
			"It only declares the version: changing it installs and upgrades nothing.",
		Optional: true,
		Attributes: attributes{
			"version": schema.StringAttribute{
				MarkdownDescription: "Such as `1.31`, `v1.31.2` or `v1.31.2+k3s1`.", Required: true, Validators: validVersion,
			},
			"control_plane_versions": schema.ListAttribute{
				MarkdownDescription: "The versions of the control plane's nodes. Without it, they are read from the store by `cluster`.",
				Optional:            true, ElementType: types.StringType, Validators: append(eachOf(validVersion), listvalidator.SizeAtMost(maxLabels)),
			},
			"bootstrap": schema.StringAttribute{
				MarkdownDescription: "What joins the nodes, in lower case. `kubeadm` adds a check; others, such as `talos` or `k3s`, add none.",
				Optional:            true, Validators: validName(),
			},
			"role": enumAttribute("`worker` or `control_plane`.", store.RoleWorker, store.RoleControlPlane),
			"cluster": schema.StringAttribute{
				MarkdownDescription: "A name that a cluster's claims and pools share, so that they guard each other across workspaces.",
				Optional:            true, Validators: validName(),
			},
			"mode": enumAttribute("`enforce`, or `warn` to report a failed check and go on.", store.ModeEnforce, store.ModeWarn),
			"skip_checks": schema.ListAttribute{
				MarkdownDescription: "The names of checks to leave out, or `All`.", Optional: true, ElementType: types.StringType,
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
