package kubestore

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
	"unicode/utf8"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
)

const (
	// layout is how records map to ConfigMaps. Every later layout must keep layoutLabel.
	layout = "1"

	layoutLabel     = "baremetal-tf/layout"
	kindLabel       = "baremetal-tf/kind"
	holderLabel     = "baremetal-tf/holder"
	userLabelPrefix = "label.baremetal-tf/"
	writeAnnotation = "baremetal-tf/write"

	maxSize         = 1 << 20
	maxReadableName = 63
)

type configMap struct {
	APIVersion string            `json:"apiVersion"`
	Kind       string            `json:"kind"`
	Metadata   metadata          `json:"metadata"`
	Data       map[string]string `json:"data"`
}

type metadata struct {
	Name            string            `json:"name"`
	ResourceVersion string            `json:"resourceVersion,omitempty"`
	Labels          map[string]string `json:"labels"`
	Annotations     map[string]string `json:"annotations"`
	// ManagedFields is only sent.
	ManagedFields []struct{} `json:"managedFields,omitempty"`
}

type configMapList struct {
	Kind     string
	Metadata struct{ Continue string }
	Items    []configMap
}

// digest turns any text into something that is valid in a name, a label's key and a label's value.
func digest(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:16])
}

var invalidNameChars = regexp.MustCompile(`[^a-z0-9]+`)

func namePrefix(kind store.Kind) string { return "baremetal-" + string(kind) + "-" }

// objectName starts with what a person can recognise. The digest alone makes it unique.
func objectName(kind store.Kind, name string) string {
	readable := invalidNameChars.ReplaceAllString(name, "-")
	return namePrefix(kind) + readable[:min(len(readable), maxReadableName)] + "-" + digest(name)
}

// indexLabels is what a record carries, and what a filter asks for.
func indexLabels(kind store.Kind, filter store.Filter) labels.Set {
	set := labels.Set{kindLabel: string(kind)}
	if filter.Holder != nil {
		set[holderLabel] = digest(*filter.Holder)
	}
	for key, value := range filter.Labels {
		set[userLabelPrefix+digest(key)] = digest(value)
	}
	return set
}

func selector(kind store.Kind, filter store.Filter) string { return indexLabels(kind, filter).String() }

// matches checks the record's own text, since the API server saw only digests.
func matches(record store.Record, filter store.Filter) bool {
	for key, want := range filter.Labels {
		if got, ok := record.Labels[key]; !ok || got != want {
			return false
		}
	}
	return filter.Holder == nil || *filter.Holder == record.Holder
}

func newConfigMap(record store.Record) (configMap, error) {
	userLabels, err := json.Marshal(record.Labels)
	if err != nil {
		return configMap{}, err
	}
	object := configMap{
		APIVersion: "v1",
		Kind:       "ConfigMap",
		Metadata: metadata{
			Name:            objectName(record.Kind, record.Name),
			ResourceVersion: record.Version,
			Labels:          indexLabels(record.Kind, store.Filter{Holder: &record.Holder, Labels: record.Labels}),
			// A write that changed nothing would keep its resourceVersion.
			Annotations: map[string]string{writeAnnotation: rand.Text()},
			// One empty entry stops the API server from tracking who owns each field, which is much of a write's cost.
			ManagedFields: make([]struct{}, 1),
		},
		Data: map[string]string{"name": record.Name, "holder": record.Holder, "labels": string(userLabels), "record": string(record.Data)},
	}
	object.Metadata.Labels[layoutLabel] = layout

	size := 0
	for _, texts := range []map[string]string{object.Data, object.Metadata.Labels} {
		for key, text := range texts {
			if !utf8.ValidString(text) {
				return configMap{}, fmt.Errorf("the %s record %q is not valid UTF-8, so it was not written", record.Kind, record.Name)
			}
			size += len(key) + len(text)
		}
	}
	if size > maxSize {
		return configMap{}, fmt.Errorf("the %s record %q takes %d bytes and a ConfigMap holds 1 MiB, so it was not written. "+
			"Shorten its labels and annotations, split a large pool, or use the PostgreSQL store", record.Kind, record.Name, size)
	}
	return object, nil
}

// isForeign spots what carries our labels without being a record, such as a copy that someone kept under another name.
func (c configMap) isForeign(kind store.Kind) bool {
	if name, ok := c.Data["name"]; ok {
		return c.Metadata.Name != objectName(kind, name)
	}
	return !strings.HasPrefix(c.Metadata.Name, namePrefix(kind))
}

func (c configMap) record(kind store.Kind) (store.Record, error) {
	found := c.Metadata.Labels[layoutLabel]
	if found != layout && found != "" {
		return store.Record{}, c.layoutError()
	}
	record := store.Record{
		Kind: kind, Name: c.Data["name"], Version: c.Metadata.ResourceVersion, Holder: c.Data["holder"], Data: []byte(c.Data["record"]),
	}
	if found == "" || c.Metadata.Name != objectName(kind, record.Name) || json.Unmarshal([]byte(c.Data["labels"]), &record.Labels) != nil {
		return store.Record{}, fmt.Errorf("ConfigMap %s is damaged: something else changed its labels or data. Restore it from a backup", c.Metadata.Name)
	}
	return record, nil
}

func (c configMap) layoutError() error {
	return fmt.Errorf("ConfigMap %s is in layout %s and this release reads layout %s; nothing was changed. Upgrade the provider",
		c.Metadata.Name, c.Metadata.Labels[layoutLabel], layout)
}
