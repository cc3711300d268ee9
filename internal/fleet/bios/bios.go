// Package bios compares the BIOS settings that a user wants with those that a server has. It is pure.
//
// Users write every value as a string, and a BMC takes only the JSON type of the current value. The
// registry is advice: it explains why a change cannot work, and is never held against a value that is already set.
package bios

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/phrase"
)

// Changes is what it takes to reach the wanted settings.
type Changes struct {
	// Now has the values to write before the next restart.
	Now bmc.BIOSValues
	// Later names the attributes that those may unlock or reveal. Plan again after the restart. It is empty if Now is.
	Later []string
}

// Plan returns the differences, each in the type of its current value. The registry may be nil. The error has
// a line for each attribute that is unknown, read-only or secret, or whose value is not allowed.
func Plan(wanted map[string]string, current bmc.BIOSValues, registry bmc.BIOSRegistry) (Changes, error) {
	p := planner{wanted: wanted, current: current, registry: registry, differing: Differing(wanted, current)}
	changes, locked := Changes{Now: bmc.BIOSValues{}}, bmc.BIOSValues{}
	var errs []error
	var hidden []string
	for _, name := range slices.Sorted(maps.Keys(wanted)) {
		if registry[name].Password || bmc.IsSecretAttribute(name, current[name]) {
			errs = append(errs, fmt.Errorf("the BIOS attribute %q holds a password or another secret, which would end up in Terraform's state. Remove it, and set it with the vendor's tools", name))
			continue
		}
		if !slices.Contains(p.differing, name) {
			continue
		}
		_, shown := current[name]
		if _, listed := registry[name]; !shown && listed {
			hidden = append(hidden, name)
			continue
		}
		switch value, err := p.valueOf(name); {
		case err != nil:
			errs = append(errs, err)
		case p.awaitsUnlock(name):
			locked[name] = value
		default:
			changes.Now[name] = value
		}
	}
	if len(changes.Now) == 0 {
		// Attributes that only wait for each other are left to the BMC to judge.
		changes.Now, locked = locked, nil
	}
	if len(changes.Now) == 0 {
		for _, name := range hidden {
			errs = append(errs, fmt.Errorf("the BIOS attribute %q is in this server's registry, but not among its settings. Another setting or a missing part may hide it", name))
		}
	}
	if len(errs) > 0 {
		return Changes{}, errors.Join(errs...)
	}
	changes.Later = slices.AppendSeq(hidden, maps.Keys(locked))
	slices.Sort(changes.Later)
	return changes, nil
}

type planner struct {
	wanted    map[string]string
	current   bmc.BIOSValues
	registry  bmc.BIOSRegistry
	differing []string
}

func (p planner) valueOf(name string) (any, error) {
	current, shown := p.current[name]
	attribute := p.registry[name]
	if !shown {
		return nil, fmt.Errorf("this server has no BIOS attribute %q.%s The baremetal_bios data source lists them all", name, suggest(name, p.current))
	}
	value, err := parse(p.wanted[name], current)
	if err == nil {
		err = p.checkWritable(attribute)
	}
	if err == nil {
		err = p.checkAllowed(attribute, value, current)
	}
	if err != nil {
		return nil, fmt.Errorf("the BIOS attribute %q cannot be set to %q: %w", name, p.wanted[name], err)
	}
	return value, nil
}

// checkWritable leaves it to the BMC if the user also sets what locks the attribute, since a registry may not follow that.
func (p planner) checkWritable(attribute bmc.BIOSAttribute) error {
	isWanted := func(name string) bool { _, ok := p.wanted[name]; return ok }
	switch {
	case !attribute.ReadOnly, slices.ContainsFunc(attribute.LockedBy, isWanted):
		return nil
	case len(attribute.LockedBy) == 0:
		return errors.New("it is read-only. Remove it")
	}
	return fmt.Errorf("it is read-only with the current value of %s. Set that attribute too", list(attribute.LockedBy, " or "))
}

func (p planner) awaitsUnlock(name string) bool {
	attribute := p.registry[name]
	return attribute.ReadOnly && slices.ContainsFunc(attribute.LockedBy, func(other string) bool { return slices.Contains(p.differing, other) })
}

// Differing returns, sorted, the wanted attributes that have another value or are missing.
func Differing(wanted map[string]string, current bmc.BIOSValues) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(wanted)), func(name string) bool { return matches(wanted[name], current[name]) })
}

// Observed returns the current values of the wanted attributes, for state. One that matches keeps the
// user's spelling. One that is missing, unreadable or secret is left out.
func Observed(wanted map[string]string, current bmc.BIOSValues) map[string]string {
	observed := map[string]string{}
	for name, text := range wanted {
		if matches(text, current[name]) {
			observed[name] = text
		} else if text, ok := public(name, current[name]); ok {
			observed[name] = text
		}
	}
	return observed
}

// Foreign returns, sorted and safe to print, the names of the pending values that are not among ours.
func Foreign(pending bmc.BIOSValues, ours map[string]string) []string {
	var names []string
	for _, name := range slices.Sorted(maps.Keys(pending)) {
		if text, ok := ours[name]; !ok || !matches(text, pending[name]) {
			names = append(names, bmc.CleanText(name))
		}
	}
	return names
}

// Pending returns the pending values that are among ours, to withdraw.
func Pending(pending bmc.BIOSValues, ours map[string]string) bmc.BIOSValues {
	found := bmc.BIOSValues{}
	for name, text := range ours {
		if matches(text, pending[name]) {
			found[name] = pending[name]
		}
	}
	return found
}

// SecureBootSetting returns the attribute that switches secure boot, on a server where it must share the one job
// of the other settings. Add it to the wanted ones in place of a call to SetSecureBoot. Elsewhere it is nil.
func SecureBootSetting(state bmc.BIOS, enable bool) map[string]string {
	const name = "SecureBoot"
	if _, ok := state.Current[name].(string); !ok || !state.UsesJobs {
		return nil
	}
	if enable {
		return map[string]string{name: "Enabled"}
	}
	return map[string]string{name: "Disabled"}
}

const maxListed = 20

// list quotes a BMC's texts, up to a limit.
func list(texts []string, separator string) string {
	var quoted []string
	for _, text := range texts[:min(len(texts), maxListed)] {
		quoted = append(quoted, fmt.Sprintf("%q", bmc.CleanText(text)))
	}
	if len(texts) > maxListed {
		quoted = append(quoted, fmt.Sprintf("%d more", len(texts)-maxListed))
	}
	return strings.Join(quoted, separator)
}

func suggest(name string, current bmc.BIOSValues) string {
	near := phrase.Nearest(name, slices.Collect(maps.Keys(current)))
	if len(near) == 0 {
		return ""
	}
	return " Did you mean " + list(near, " or ") + "?"
}
