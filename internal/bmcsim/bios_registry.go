package bmcsim

import (
	"fmt"
	"net/http"
	"reflect"
	"slices"
)

// registry returns the entries of the tree's attribute registry, or nil.
func (b *BMC) registry() object {
	for _, body := range b.shared {
		if entries, ok := body["RegistryEntries"].(object); ok {
			return entries
		}
	}
	return nil
}

// registryView shows what is read-only now. A capture's registry stays as it was recorded.
func (s *System) registryView() object {
	registry := s.bmc.registry()
	var entries []any
	for _, entry := range list(registry, "Attributes") {
		entries = append(entries, with(entry.(object), s.isReadOnly(registry, entry), "ReadOnly"))
	}
	return with(s.bmc.stored(registryFile), entries, "RegistryEntries", "Attributes")
}

// isReadOnly goes by the current values, so a pending one unlocks nothing.
func (s *System) isReadOnly(registry object, entry any) bool {
	depends, current := false, s.attributes()
	for _, item := range list(registry, "Dependencies") {
		rule := lookup(item, "Dependency")
		if text(rule, "MapToAttribute") != text(entry, "AttributeName") || text(rule, "MapToProperty") != "ReadOnly" || lookup(rule, "MapToValue") != true {
			continue
		}
		holds := false
		for i, term := range list(rule, "MapFrom") {
			met := (fmt.Sprint(current[text(term, "MapFromAttribute")]) == fmt.Sprint(lookup(term, "MapFromValue"))) == (text(term, "MapFromCondition") == "EQU")
			if i > 0 && text(term, "MapTerms") == "AND" {
				holds = holds && met
			} else {
				holds = holds || met
			}
		}
		if depends = true; holds {
			return true
		}
	}
	return !depends && lookup(entry, "ReadOnly") == true
}

// checkAttribute returns the reason to refuse one value, or nil.
func (s *System) checkAttribute(name string, value any) *reply {
	current, known := s.attributes()[name]
	registry, shown := s.bmc.registry(), fmt.Sprint(value)
	var entry any
	for _, listed := range list(registry, "Attributes") {
		if text(listed, "AttributeName") == name {
			entry = listed
		}
	}
	switch {
	case !known:
		return errorReply(http.StatusBadRequest, "PropertyUnknown", "The property %q is not in the list of valid properties.", name)
	case entry != nil && s.isReadOnly(registry, entry):
		return errorReply(http.StatusBadRequest, "PropertyNotWritable", "The property %q is read-only.", name)
	case reflect.TypeOf(value) != reflect.TypeOf(plainValue(current)) || value == nil || !reflect.TypeOf(value).Comparable():
		return errorReply(http.StatusBadRequest, "PropertyValueTypeError", "The value %q has the wrong type for %q.", shown, name)
	case !allows(entry, value, current):
		return errorReply(http.StatusBadRequest, "PropertyValueNotInList", "The value %q is not allowed for %q.", shown, name)
	}
	return nil
}

// allows takes the spelling of an enumeration that its current value has.
func allows(entry, value, current any) bool {
	for _, spelling := range []string{"ValueName", "ValueDisplayName"} {
		has := func(value any) bool {
			return slices.ContainsFunc(list(entry, "Value"), func(choice any) bool { return text(choice, spelling) == fmt.Sprint(value) })
		}
		if has(current) {
			return has(value)
		}
	}
	number, isNumber := value.(float64)
	lower, hasLower := plainValue(lookup(entry, "LowerBound")).(float64)
	upper, hasUpper := plainValue(lookup(entry, "UpperBound")).(float64)
	return !isNumber || (!hasLower || number >= lower) && (!hasUpper || number <= upper)
}
