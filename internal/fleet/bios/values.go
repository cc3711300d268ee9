package bios

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"unicode/utf8"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc"
)

// maxExact is where JSON numbers stop being exact, so that a value could not be verified.
const maxExact = 1 << 53

// urlWithSecret finds a login or a query in a boot URL.
var urlWithSecret = regexp.MustCompile(`://([^/]*@|.*\?)`)

// parse gives a user's text the type of the current value. Digits alone do not make a number: "115200" is often a string.
func parse(text string, current any) (any, error) {
	switch current.(type) {
	case string:
		return text, nil
	case bool:
		if text != "true" && text != "false" {
			return nil, errors.New(`it takes "true" or "false"`)
		}
		return text == "true", nil
	case float64:
		number, err := strconv.ParseInt(text, 10, 64)
		if err != nil || number <= -maxExact || number >= maxExact {
			return nil, errors.New("it takes a whole decimal number below 2^53")
		}
		return float64(number), nil
	case nil:
		return nil, errors.New("the BMC does not show its value, so a change could not be verified. Remove it")
	}
	return nil, errors.New("this BMC has objects or lists as values, which Redfish does not define. Use the vendor's tools for this server")
}

func matches(text string, current any) bool {
	value, err := parse(text, current)
	return err == nil && value == current
}

// format spells a value as a user would. It is false for one that is not a string, a number or a Boolean.
func format(value any) (string, bool) {
	switch value := value.(type) {
	case string:
		return value, true
	case bool:
		return strconv.FormatBool(value), true
	case float64:
		return strconv.FormatFloat(value, 'f', -1, 64), true
	}
	return "", false
}

func public(name string, value any) (string, bool) {
	text, ok := format(value)
	if !ok || bmc.IsSecretAttribute(name, value) || urlWithSecret.MatchString(text) {
		return "", false
	}
	return bmc.CleanText(text), true
}

// Public returns the values as text that is safe to print. It leaves out secrets, URLs that
// may hold one, and values that are not a string, a number or a Boolean.
func Public(values bmc.BIOSValues) map[string]string {
	texts := map[string]string{}
	for name, value := range values {
		if text, ok := public(name, value); ok {
			texts[bmc.CleanText(name)] = text
		}
	}
	return texts
}

// HasPlainValues is false for a BMC none of whose values can be compared or set, such as a Cray's.
func HasPlainValues(values bmc.BIOSValues) bool {
	for _, value := range values {
		if _, ok := format(value); ok {
			return true
		}
	}
	return false
}

// checkAllowed trusts a list or a bound only if the current value keeps to it.
func (p planner) checkAllowed(attribute bmc.BIOSAttribute, value, current any) error {
	if len(attribute.Choices) > 0 {
		allowed := spellings(attribute, p.usesDisplayNames())
		text, _ := format(value)
		if now, _ := format(current); slices.Contains(allowed, now) && !slices.Contains(allowed, text) {
			return fmt.Errorf("it takes %s", list(allowed, ", "))
		}
		return nil
	}
	size, unit := sizeOf(value)
	switch now, _ := sizeOf(current); {
	case attribute.Min != nil && size < *attribute.Min && now >= *attribute.Min:
		return fmt.Errorf("it takes at least %.0f%s", *attribute.Min, unit)
	case attribute.Max != nil && size > *attribute.Max && now <= *attribute.Max:
		return fmt.Errorf("it takes at most %.0f%s", *attribute.Max, unit)
	}
	return nil
}

func sizeOf(value any) (size float64, unit string) {
	if text, ok := value.(string); ok {
		return float64(utf8.RuneCountInString(text)), " characters"
	}
	number, _ := value.(float64)
	return number, ""
}

func spellings(attribute bmc.BIOSAttribute, display bool) []string {
	var texts []string
	for _, choice := range attribute.Choices {
		if display {
			texts = append(texts, choice.DisplayName)
		} else {
			texts = append(texts, choice.Name)
		}
	}
	return texts
}

// usesDisplayNames goes by all the current values, since a single one may be both a name and a display name.
func (p planner) usesDisplayNames() bool {
	lead := 0
	for name, value := range p.current {
		text, _ := format(value)
		for _, choice := range p.registry[name].Choices {
			if text == choice.DisplayName {
				lead++
			}
			if text == choice.Name {
				lead--
			}
		}
	}
	return lead > 0
}
