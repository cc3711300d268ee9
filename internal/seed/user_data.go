package seed

import (
	"encoding/base64"
	"errors"
	"regexp"
	"slices"
	"strings"

	"sigs.k8s.io/yaml"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
)

// cloud-init passes over user data that it cannot read, and still phones home. So the usual mistakes are caught here.

const (
	cloudConfigHeader = "#cloud-config"
	gzipMagic         = "\x1f\x8b"
)

var (
	// knownFormat matches the first line of each kind of user data that cloud-init acts on.
	knownFormat    = regexp.MustCompile(`(?i)^\s*(#cloud-|#!|#include|#part-handler|## template:|content-type:|mime-version:|from nobody)`)
	mistypedHeader = regexp.MustCompile(`(?i)^\s*(#[ \t]+cloud[-_ ]?|#cloud[_ ]?|cloud-)config[ \t]*\n`)
	topLevelKey    = regexp.MustCompile(`(?m)^["']?(\w+)["']?:`)
	syntaxError    = regexp.MustCompile(`yaml: (line \d+):`)

	cloudConfigKeys = []string{"ssh_authorized_keys", "users", "runcmd", "packages", "write_files", "autoinstall"}
)

// document is the top level of a cloud-config.
type document map[string]any

func parseYAML(text string) (d document, err error) {
	err = yaml.Unmarshal([]byte(placeholder.ReplaceAllString(text, "1")), &d)
	return d, err
}

// documentOf has only the keys of a text that is not plain YAML, such as a Jinja template or a MIME archive.
func documentOf(text string) document {
	if strings.HasPrefix(strings.TrimSpace(text), "#!") {
		return nil
	}
	if d, err := parseYAML(text); err == nil {
		return d
	}
	d := document{}
	for _, match := range topLevelKey.FindAllStringSubmatch(text, -1) {
		d[match[1]] = nil
	}
	return d
}

func (d document) has(key string) bool {
	_, has := d[key]
	return has
}

func (d document) turnsVendorDataOff() bool {
	settings, _ := d["vendor_data"].(map[string]any)
	return settings["enabled"] == false
}

// checkFormat leaves alone what may be meant for another program than cloud-init, such as Talos or Ignition.
func checkFormat(text string) error {
	if knownFormat.MatchString(text) {
		return nil
	}
	if plain, err := base64.StdEncoding.DecodeString(strings.TrimSpace(text)); err == nil && (knownFormat.Match(plain) || strings.HasPrefix(string(plain), gzipMagic)) {
		return errors.New("the user data is in base64, which cloud-init does not decode from a seed. Give the text itself. " +
			"For a cloudinit_config, set `gzip = false` and `base64_encode = false`")
	}
	if mistypedHeader.MatchString(text) || slices.ContainsFunc(cloudConfigKeys, documentOf(text).has) {
		return errors.New("the user data looks like cloud-config, but its first line is not " + cloudConfigHeader + ", so cloud-init would ignore it. Add that line")
	}
	return nil
}

// BadYAML returns about where a seed's cloud-config stops being YAML, as "line 3", or "". A server's own values may yet mend it.
func BadYAML(seed *store.Seed) string {
	text := NewTemplate(seed, "").files[userData]
	if !strings.HasPrefix(strings.TrimSpace(text), cloudConfigHeader+"\n") {
		return ""
	}
	if _, err := parseYAML(text); err != nil {
		if match := syntaxError.FindStringSubmatch(err.Error()); match != nil {
			return match[1]
		}
	}
	return ""
}
