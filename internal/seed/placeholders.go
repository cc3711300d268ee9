package seed

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"unicode"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
)

// placeholder also matches what is nearly one, so that a typing error is reported and not sent to a server.
var placeholder = regexp.MustCompile(`\{\{[ \t]*((?i:baremetal)\.[^{}\r\n]*?)[ \t]*\}\}`)

const (
	phoneHomeURL   = "baremetal.phone_home_url"
	labelPrefix    = "baremetal.labels."
	metadataPrefix = "baremetal.metadata."
)

// Values is what placeholders stand for.
type Values struct {
	Server       *store.Server
	PhoneHomeURL string
}

// lookup returns a placeholder's value, what to call it if the server lacks it, and whether there is such a placeholder.
func (v Values) lookup(name string) (value, what string, known bool) {
	switch s := v.Server; name {
	case "baremetal.name":
		return s.Name, "name", true
	case "baremetal.host":
		return s.Declared.Host, "host", true
	case "baremetal.serial_number":
		if serial := s.Facts.Hardware.SerialNumber; serial != nil {
			value = *serial
		}
		return value, "serial number", true
	case "baremetal.index":
		index := 0
		if s.Binding != nil {
			index = s.Binding.Index
		}
		return strconv.Itoa(index), "index", true
	case phoneHomeURL:
		return v.PhoneHomeURL, "phone-home URL", true
	}
	if key, ok := strings.CutPrefix(name, labelPrefix); ok && key != "" {
		return v.Server.Declared.Labels[key], "label " + key, true
	}
	if key, ok := strings.CutPrefix(name, metadataPrefix); ok && key != "" {
		return v.Server.Declared.Metadata[key], "metadata " + key, true
	}
	return "", "", false
}

// Expand replaces the placeholders in a text. Values go in as they are, and are not searched for placeholders themselves.
func (v Values) Expand(text string) string {
	return placeholder.ReplaceAllStringFunc(text, func(match string) string {
		value, _, _ := v.lookup(nameOf(match))
		return value
	})
}

func nameOf(match string) string { return strings.Trim(match, "{} \t") }

// placeholdersIn counts the uses of each placeholder.
func placeholdersIn(text string, counts map[string]int) map[string]int {
	for _, match := range placeholder.FindAllString(text, -1) {
		counts[nameOf(match)]++
	}
	return counts
}

// CheckPlaceholders fails on a placeholder that does not exist. It repeats nothing else of the text.
func CheckPlaceholders(text string) error {
	for _, match := range placeholder.FindAllString(text, -1) {
		if _, _, known := (Values{Server: &store.Server{}}).lookup(nameOf(match)); !known {
			return fmt.Errorf("there is no placeholder %.64q. The placeholders are {{baremetal.name}}, .index, .host, .serial_number, .labels.KEY, "+
				".metadata.KEY and .phone_home_url", nameOf(match))
		}
	}
	return nil
}

// ImageURL puts a server's values into the URL of a boot image. {name} is the first release's placeholder.
func (v Values) ImageURL(image string) string {
	return v.Expand(strings.ReplaceAll(image, "{name}", v.Server.Name))
}

// SampleURL returns a boot image's URL with made-up values, for checking its form.
func SampleURL(image string) string {
	return placeholder.ReplaceAllString(strings.ReplaceAll(image, "{name}", "name"), "1")
}

// Unfit is why a server cannot be given a seed or an image.
type Unfit struct {
	// Has completes "the server has …".
	Has, Advice string
}

func (v Values) check(name string) *Unfit {
	switch value, what, _ := v.lookup(name); {
	case name == phoneHomeURL:
	case value == "" && !v.declaresEmpty(name):
		return &Unfit{Has: "no " + what + " for {{" + name + "}}", Advice: "Give the server that value, or remove the placeholder."}
	case strings.ContainsFunc(value, isControl):
		return &Unfit{Has: "a line break or another control character in its " + what, Advice: "A placeholder's value must be one line of text."}
	}
	return nil
}

// declaresEmpty reports whether the placeholder is for a label or metadata that the server has, with no value.
func (v Values) declaresEmpty(name string) bool {
	declared := v.Server.Declared.Metadata
	key, isMetadata := strings.CutPrefix(name, metadataPrefix)
	if !isMetadata {
		declared, key = v.Server.Declared.Labels, strings.TrimPrefix(name, labelPrefix)
	}
	_, has := declared[key]
	return has
}

// isControl counts Unicode's line and paragraph separators, which end a line in YAML.
func isControl(r rune) bool { return unicode.In(r, unicode.Cc, unicode.Zl, unicode.Zp) }
