package bmcsim

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
)

const (
	locatorKey = "LocationIndicatorActive"
	ledKey     = "IndicatorLED"
)

// Locator returns the locator light of the system or chassis at path, in Redfish's
// words: "true" or "false", else "Blinking", "Lit" or "Off". It is "" if there is none.
func (b *BMC) Locator(path string) string {
	b.mu.Lock()
	defer b.unlock()
	return locatorOf(b.stored(path))
}

func locatorOf(body object) string {
	if active := body[locatorKey]; active != nil {
		return fmt.Sprint(active)
	}
	return text(body, ledKey)
}

func (b *BMC) chassisOperationAt(path string) *operation {
	if !strings.HasPrefix(text(b.stored(path), "@odata.type"), "#Chassis.") || locatorOf(b.stored(path)) == "" {
		return nil
	}
	return &operation{system: b.System, method: http.MethodPatch, check: b.checkLocator}
}

// checkLocator returns what a PATCH of a locator light would do, or the reason to refuse it.
func (b *BMC) checkLocator(r *request) (effect, *reply) {
	current := b.stored(r.path)
	allowed := texts(current, ledKey+allowable)
	if allowed == nil {
		allowed = []string{"Blinking", "Lit", "Off"}
	}
	for name, value := range r.json {
		_, isFlag := value.(bool)
		switch {
		case name != locatorKey && name != ledKey, current[name] == nil:
			return nil, unwritable(current, name)
		case name == locatorKey && !isFlag, name == ledKey && !slices.Contains(allowed, text(value)):
			return nil, errorReply(http.StatusBadRequest, "PropertyValueNotInList", "The value %q is not allowed for %q.", fmt.Sprint(value), name)
		}
	}
	return func() {
		for name, value := range r.json {
			b.edit(r.path, value, name)
		}
		b.touch(r.path)
	}, nil
}
