package problem

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// unreachable is a machine that could not be polled.
type unreachable struct {
	summary string
	name    string
	err     error
}

// Unreachable warns of a machine that could not be polled. List makes one warning of all that failed in the same way.
func (w *Warnings) Unreachable(name string, err error) {
	summary := "The BMC is unreachable"
	if kind := Of(err); kind != "" {
		summary = string(kind)
	} else if IsLogin(err) {
		summary = "The BMC login failed"
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.unreachable == nil {
		w.unreachable = map[string][]unreachable{}
	}
	w.unreachable[summary] = append(w.unreachable[summary], unreachable{summary, name, err})
}

// unreachableWarning has a name in its heading: Terraform shows only one of the warnings that share a heading,
// and no resource can speak for another, since none knows whether it is the last to be refreshed.
func unreachableWarning(machines []unreachable) Warning {
	summary := machines[0].summary
	machines = slices.SortedFunc(slices.Values(machines), func(a, b unreachable) int { return cmp.Compare(a.name, b.name) })
	machines = slices.CompactFunc(machines, func(a, b unreachable) bool { return a.name == b.name })
	if len(machines) == 1 {
		return Warning{Summary: summary + " (" + machines[0].name + ")", Detail: machines[0].err.Error() + "\n\nIts power is unknown, and is left as it is."}
	}
	const maxReasons = 3
	var names, reasons []string
	for i, machine := range machines {
		if names = append(names, machine.name); i < maxReasons {
			reasons = append(reasons, machine.err.Error())
		}
	}
	if len(machines) > maxReasons {
		reasons = append(reasons, "`baremetalctl health --unhealthy` shows the reasons for the other servers.")
	}
	return Warning{
		Summary: fmt.Sprintf("%s (%s and %d more)", summary, names[0], len(names)-1),
		Detail:  fmt.Sprintf("Servers %s. Their power is unknown, and is left as it is.\n\n%s", strings.Join(names, ", "), strings.Join(reasons, "\n\n")),
	}
}
