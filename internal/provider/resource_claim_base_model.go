package provider

import (
	"cmp"
	"context"
	"time"

	"github.com/hashicorp/terraform-plugin-framework-timeouts/resource/timeouts"
	"github.com/hashicorp/terraform-plugin-framework-timetypes/timetypes"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/plan"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
)

// baseClaimModel is what a claim and a pool have in common.
type baseClaimModel struct {
	Name               types.String         `tfsdk:"name"`
	Selector           *selectorModel       `tfsdk:"selector"`
	Tolerations        []string             `tfsdk:"tolerations"`
	WaitForCapacity    timetypes.GoDuration `tfsdk:"wait_for_capacity"`
	Power              types.String         `tfsdk:"power"`
	Boot               *bootModel           `tfsdk:"boot"`
	Install            *installModel        `tfsdk:"install"`
	IfRunning          types.String         `tfsdk:"if_running"`
	ReadyCheck         *readyCheckModel     `tfsdk:"ready_check"`
	PhoneHome          *phoneHomeModel      `tfsdk:"phone_home"`
	OnRelease          types.String         `tfsdk:"on_release"`
	Wipe               *wipeModel           `tfsdk:"wipe"`
	Kubernetes         *kubernetesModel     `tfsdk:"kubernetes"`
	Firmware           *firmwareModel       `tfsdk:"firmware"`
	BIOS               []biosEntryModel     `tfsdk:"bios"`
	SecureBoot         *bool                `tfsdk:"secure_boot"`
	PrepareTimeout     timetypes.GoDuration `tfsdk:"prepare_timeout"`
	Hooks              *hooksModel          `tfsdk:"hooks"`
	DeletionProtection types.Bool           `tfsdk:"deletion_protection"`
	Timeouts           timeouts.Value       `tfsdk:"timeouts"`
	powerWaitsModel
	seedModel

	ID         types.String              `tfsdk:"id"`
	StoreID    types.String              `tfsdk:"store_id"`
	OwnerToken types.String              `tfsdk:"owner_token"`
	Standing   types.String              `tfsdk:"standing"`
	Conditions map[string]conditionModel `tfsdk:"conditions"`
}

type conditionModel struct {
	OK      bool   `tfsdk:"ok"`
	Reason  string `tfsdk:"reason"`
	Message string `tfsdk:"message"`
}

func baseClaimAttributes(ctx context.Context) attributes {
	token := computedString("A token that proves that this workspace owns the claim or pool. Importing it generates a new token.")
	token.Sensitive = true
	return mergeAttributes(powerWaitsAttributes(), seedAttributes(), baselineAttributes(), attributes{
		"name": nameAttribute("The name of the claim or pool, which must be unique among all claims and pools in the store."),
		"selector": selectorAttribute("Selects the servers that can be claimed. It applies only when a new server is chosen, so a server that is already held is kept even if it " +
			"no longer matches."),
		"tolerations": schema.ListAttribute{
			MarkdownDescription: "The taint keys to tolerate. A server with `taints` can be chosen only if all of its taint keys are listed here.", Optional: true, ElementType: types.StringType, Validators: eachOf(validLabelKey()),
		},
		"wait_for_capacity": durationAttribute("How long to keep retrying when too few matching servers are available, in case more are registered, relabelled or released.", time.Minute, 0),
		"power": enumAttribute("The power state to maintain: `on`, `off` or `ignore`. "+
			"With `ignore`, the provider changes the power only for one-time boots and to apply firmware or BIOS settings.", store.PowerOn, store.PowerOff, store.PowerIgnore),
		"boot":    bootAttribute(),
		"install": installAttribute(),
		"if_running": enumAttribute("What to do if an available server turns out to be running when it is chosen: `skip` (choose another server), `power_off` (power it off and "+
			"use it), or `adopt` (leave it running and mark it as provisioned).", store.IfRunningSkip, store.IfRunningPowerOff, store.IfRunningAdopt),
		"ready_check": readyCheckAttribute(),
		"on_release": enumAttribute("What to do with a server when it is released, regardless of `power`: `power_off`, `keep_running`, `quarantine` (power it off, and withhold it "+
			"from claims until the quarantine is cleared), or `wipe` (**wipe every disk** before making it available again).",
			store.ReleasePowerOff, store.ReleaseKeepRunning, store.ReleaseQuarantine, store.ReleaseWipe),
		"wipe":       wipeAttribute(),
		"kubernetes": kubernetesAttribute(),
		"firmware":   firmwareAttribute(),
		"hooks":      hooksAttribute(),
		// It has no default in the schema, which would show as a change in the plans of the first release's users.
		"deletion_protection": schema.BoolAttribute{
			MarkdownDescription: "Whether to reject any plan that destroys or replaces this resource, or scales a pool to zero. " +
				"To make such a change, first set this to `false` and apply. Defaults to `false`.", Optional: true,
		},
		"timeouts": timeoutsAttribute(ctx),

		"id": computedString("The unique ID of the claim or pool. It changes when the resource is re-created or imported. " +
			"Pass it as `claim_id` to `baremetal_power_state` and to actions."),
		"store_id":    storeIDAttribute(),
		"owner_token": token,
		"standing": computedString("The status of the claim or pool: `settled` (no work is pending), `interrupted` (an apply left unfinished work, which the next apply " +
			"completes), or `superseded` (another workspace has imported it)."),
		"conditions": schema.MapNestedAttribute{
			MarkdownDescription: "Status conditions, keyed by name. `Ready` reports whether all servers are ready, and `PreflightChecksSucceeded` whether the version checks " +
				"passed. If `bios`, `secure_boot` or `firmware.updates` is set, `BaselineApplied` reports whether all servers match it.",
			Computed: true,
			NestedObject: schema.NestedAttributeObject{Attributes: attributes{
				"ok":      computedBool("Whether the condition is met."),
				"reason":  computedString("A machine-readable reason, such as `AllReady` or `NotReady`."),
				"message": computedString("A human-readable explanation."),
			}},
		},
	})
}

func (m *baseClaimModel) shared() *baseClaimModel { return m }

func (m *baseClaimModel) sharedSettings() store.Settings {
	return store.Settings{
		Selector: m.Selector.selector(), Tolerations: m.Tolerations, WaitForCapacity: duration(m.WaitForCapacity),
		Power: store.Power(m.Power.ValueString()), PowerWaits: m.waits(), Boot: cmp.Or(m.Install.boot(), m.Boot.boot()), Wipe: m.Wipe.wipe(),
		IfRunning: store.IfRunning(m.IfRunning.ValueString()), OnRelease: store.OnRelease(m.OnRelease.ValueString()),
		Kubernetes: m.Kubernetes.kubernetes(), Firmware: m.Firmware.firmware(), ReadyCheck: m.ReadyCheck.readyCheck(), PhoneHome: m.PhoneHome.phoneHome(),
		BIOS: biosEntries(m.BIOS), SecureBoot: m.SecureBoot, PrepareTimeout: duration(m.PrepareTimeout),
		Hooks: m.Hooks.hooks(), DeletionProtection: m.DeletionProtection.ValueBool(),
	}
}

func (m *baseClaimModel) fromSharedSettings(s store.Settings) {
	m.Selector, m.Tolerations, m.WaitForCapacity = selectorOf(s.Selector), s.Tolerations, durationOf(s.WaitForCapacity)
	m.Power, m.powerWaitsModel, m.Boot = text(s.Power), powerWaitsOf(s.PowerWaits), bootOf(s.Boot, m.Boot)
	m.IfRunning, m.OnRelease, m.Kubernetes, m.Firmware = text(s.IfRunning), text(s.OnRelease), kubernetesOf(s.Kubernetes), firmwareOf(s.Firmware, m.Firmware)
	m.ReadyCheck, m.PhoneHome = readyCheckOf(s.ReadyCheck), phoneHomeOf(s.PhoneHome)
	m.Install, m.Wipe = installOf(s.Boot, m.Install), wipeOf(s.Wipe)
	m.BIOS, m.SecureBoot = biosEntriesOf(s.BIOS), s.SecureBoot
	if duration(m.PrepareTimeout) != s.PrepareTimeout {
		m.PrepareTimeout = durationOf(s.PrepareTimeout)
	}
	if m.DeletionProtection.ValueBool() != s.DeletionProtection {
		m.DeletionProtection = types.BoolValue(s.DeletionProtection)
	}
}

func (m *baseClaimModel) ref() plan.ClaimRef {
	return plan.ClaimRef{StoreID: m.StoreID.ValueString(), Name: m.Name.ValueString(), ID: m.ID.ValueString(), Token: m.OwnerToken.ValueString()}
}

func (m *baseClaimModel) statusWith(settings store.Settings, members []memberModel) plan.ClaimStatus {
	conditions := map[string]plan.Condition{}
	for name, condition := range m.Conditions {
		conditions[name] = plan.Condition(condition)
	}
	return plan.ClaimStatus{Ref: m.ref(), Settings: settings, Standing: plan.Standing(m.Standing.ValueString()), Members: mapEach(members, memberModel.member), Conditions: conditions}
}

func (m *baseClaimModel) fromRef(ref plan.ClaimRef) {
	m.Name, m.ID, m.StoreID, m.OwnerToken = text(ref.Name), text(ref.ID), text(ref.StoreID), optionalString(ref.Token)
}

func (m *baseClaimModel) fromSharedStatus(h plan.ClaimStatus) {
	m.fromRef(h.Ref)
	m.Standing, m.Conditions = text(h.Standing), map[string]conditionModel{}
	for name, condition := range h.Conditions {
		m.Conditions[name] = conditionModel(condition)
	}
}
