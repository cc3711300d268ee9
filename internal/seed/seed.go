// Package seed builds the small volume from which an installer or cloud-init reads one server's settings, and fills in placeholders.
// Its errors never repeat a file's contents.
package seed

import (
	"cmp"
	"crypto/rand"
	"maps"
	"slices"
	"strings"
	"unicode"

	"sigs.k8s.io/yaml"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
)

// The label and the files of cloud-init's NoCloud data source.
const (
	noCloudLabel  = "cidata"
	userData      = "user-data"
	metaData      = "meta-data"
	vendorData    = "vendor-data"
	networkConfig = "network-config"
)

// MaxBytes is the most that a seed's files may hold together.
const MaxBytes = 4 << 20

// phoneHomeTries makes cloud-init, which waits about three seconds between tries, keep on for five minutes.
const phoneHomeTries = 100

// Template is a boot's seed and image URL, ready to be filled in for any server.
type Template struct {
	seed  *store.Seed
	image string
	// files has the user's files, user-data among them.
	files map[string]string
	bytes int
	// placeholders counts their uses in the files, and names is those and the image's, sorted.
	placeholders map[string]int
	names        []string
}

// NewTemplate takes a seed that has passed Check, or nil, and a boot image's URL, or "".
func NewTemplate(seed *store.Seed, image string) *Template {
	t := &Template{seed: seed, image: image, files: map[string]string{}, placeholders: map[string]int{}}
	if seed != nil {
		maps.Copy(t.files, seed.Files)
		if seed.UserData != nil {
			t.files[userData] = *seed.UserData
		}
	}
	for name, text := range t.files {
		t.files[name] = normalize(name, text)
		t.bytes += len(text)
		placeholdersIn(text, t.placeholders)
	}
	t.names = slices.Sorted(maps.Keys(placeholdersIn(image, maps.Clone(t.placeholders))))
	return t
}

// normalize undoes what Windows editors do to the files that Linux would then misread. Other files stay byte for byte.
func normalize(name, text string) string {
	plain := strings.TrimPrefix(text, "\ufeff")
	if slices.Contains([]string{userData, metaData, vendorData, networkConfig, "ks.cfg"}, name) || strings.HasPrefix(plain, "#!") {
		return strings.ReplaceAll(plain, "\r\n", "\n")
	}
	return text
}

// generates reports whether a NoCloud file is left to the provider.
func (t *Template) generates(name string) bool {
	_, given := t.files[name]
	return t.seed != nil && t.seed.UserData != nil && !given
}

// placesPhoneHome reports whether the user has said where the call is made.
func (t *Template) placesPhoneHome() bool { return slices.Contains(t.names, phoneHomeURL) }

// Unfit returns why the template cannot be filled in for a server, or nil.
func (t *Template) Unfit(server *store.Server) *Unfit {
	values, size := Values{Server: server}, t.bytes
	for _, name := range t.names {
		if why := values.check(name); why != nil {
			return why
		}
		value, _, _ := values.lookup(name)
		size += t.placeholders[name] * (len(value) - len("{{}}") - len(name))
	}
	switch {
	case size > MaxBytes:
		return &Unfit{Has: "values that make the seed larger than 4 MiB", Advice: "Shorten the values, or use their placeholders less often."}
	case strings.ContainsFunc(values.ImageURL(t.image), unicode.IsSpace):
		return &Unfit{Has: "a space in a value for boot.image", Advice: "Write it as %20 in the server's value."}
	case t.generates(networkConfig):
		_, why := networkOf(server)
		return why
	}
	return nil
}

// Build returns the volume for a server that is not Unfit.
func (t *Template) Build(values Values) (*Volume, error) {
	generated := map[string]any{
		// cloud-init runs again only for an instance ID that it has not seen.
		metaData: map[string]string{"instance-id": values.Server.Name + "-" + strings.ToLower(rand.Text()[:12]), "local-hostname": values.Server.Name},
	}
	if network, _ := networkOf(values.Server); network != nil {
		generated[networkConfig] = network
	}
	if values.PhoneHomeURL != "" && !t.placesPhoneHome() {
		generated[vendorData] = map[string]any{"phone_home": map[string]any{"url": values.PhoneHomeURL, "post": []string{"instance_id"}, "tries": phoneHomeTries}}
	}
	files := map[string]string{}
	for name, document := range generated {
		if !t.generates(name) {
			continue
		}
		text, err := yaml.Marshal(document)
		if err != nil {
			return nil, err
		}
		if files[name] = string(text); name == vendorData {
			files[name] = cloudConfigHeader + "\n" + files[name]
		}
	}
	for name, text := range t.files {
		files[name] = values.Expand(text)
	}
	return newVolume(cmp.Or(t.seed.Label, noCloudLabel), files)
}
