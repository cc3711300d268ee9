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
	token := computedString("Shows that this workspace owns the claim. An import takes a new one.")
	token.Sensitive = true
	return mergeAttributes(powerWaitsAttributes(), seedAttributes(), baselineAttributes(), attributes{
		"name":     nameAttribute("Unique among the claims and pools of the store."),
		"selector": selectorAttribute("Selects the servers that can be claimed. It governs only the choice of new servers: a held one stays."),
		"tolerations": schema.ListAttribute{
			MarkdownDescription: "The keys of the taints that it accepts.", Optional: true, ElementType: types.StringType, Validators: eachOf(validLabelKey()),
		},
		"wait_for_capacity": durationAttribute("How long to keep looking while servers are added, relabelled or released.", time.Minute, 0),
		"power":             enumAttribute("The state to hold: `on`, `off`, or `ignore` (left alone, apart from one-time boots and changes of firmware or settings).", store.PowerOn, store.PowerOff, store.PowerIgnore),
		"boot":              bootAttribute(),
		"install":           installAttribute(),
		"if_running": enumAttribute("For a free server that is found running: `skip` (take another), `power_off`, "+
			"or `adopt` (leave it running and count it as provisioned).", store.IfRunningSkip, store.IfRunningPowerOff, store.IfRunningAdopt),
		"ready_check": readyCheckAttribute(),
		"on_release": enumAttribute("How a server is left, whatever `power` is: `power_off`, `keep_running`, "+
			"`quarantine` (powered off, and withheld until someone clears it), or `wipe` (**every disk is wiped**, and only then is it available).",
			store.ReleasePowerOff, store.ReleaseKeepRunning, store.ReleaseQuarantine, store.ReleaseWipe),
		"wipe":       wipeAttribute(),
		"kubernetes": kubernetesAttribute(),
		"firmware":   firmwareAttribute(),
		"hooks":      hooksAttribute(),
		// It has no default in the schema, which would show as a change in the plans of the first release's users.
		"deletion_protection": schema.BoolAttribute{
			MarkdownDescription: "Refuses to destroy it, to replace it, or to scale it to zero, until an apply has set this to false. Defaults to false.", Optional: true,
		},
		"timeouts": timeoutsAttribute(ctx),

		"id":          computedString("Unique to this claim's life and its owner: an import gives it a new one. `baremetal_power_state` and the actions take it as `claim_id`."),
		"store_id":    storeIDAttribute(),
		"owner_token": token,
		"standing": computedString("`settled`; `interrupted` if an apply left work that the next one finishes; " +
			"or `superseded` if another workspace has imported it."),
		"conditions": schema.MapNestedAttribute{
			MarkdownDescription: "The results of checks, by name: `Ready`, `PreflightChecksSucceeded` and, with `bios`, `secure_boot` or `firmware.updates`, `BaselineApplied`.",
			Computed:            true,
			NestedObject: schema.NestedAttributeObject{Attributes: attributes{
				"ok":      computedBool("Whether it holds."),
				"reason":  computedString("Why, in one word."),
				"message": computedString("Why, for people."),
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
