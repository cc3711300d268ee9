package redfish

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc"
)

// reader fetches a BMC's resources. It is safe for concurrent use, and callers
// do not change what it returns.
type reader interface {
	// get reads a link as given. Its error is errNotFound for a dead link or one
	// to another origin; any other error is a fault that may pass.
	get(ctx context.Context, link string) (object, error)
	// root returns the service root.
	root(ctx context.Context) (object, error)
}

// object is a JSON document, read leniently: a value of the wrong type, such as
// "N/A" for a number, is absent. Accessors take a path of keys and work on nil.
type object map[string]any

func parseObject(body []byte) (object, error) {
	var parsed object
	if err := json.Unmarshal(bytes.TrimPrefix(body, []byte("\ufeff")), &parsed); err != nil {
		return nil, err
	}
	if parsed == nil {
		return nil, errors.New("null is not a JSON object")
	}
	return parsed, nil
}

func (o object) value(path ...string) any {
	var found any = map[string]any(o)
	for _, key := range path {
		found = asObject(found)[key]
	}
	return found
}

func asObject(value any) object {
	if already, ok := value.(object); ok {
		return already
	}
	fields, _ := value.(map[string]any)
	return fields
}

// has reports whether there is a value of any type but null.
func (o object) has(path ...string) bool { return o.value(path...) != nil }

func (o object) child(path ...string) object { return asObject(o.value(path...)) }

// raw returns a string untouched, for what goes back to the BMC: links and ETags.
func (o object) raw(path ...string) string {
	text, _ := o.value(path...).(string)
	return text
}

// text returns a string that is safe to print.
func (o object) text(path ...string) string { return bmc.CleanText(o.raw(path...)) }

func (o object) number(path ...string) (float64, bool) {
	number, ok := o.value(path...).(float64)
	return number, ok
}

// flag reports whether the value is true.
func (o object) flag(path ...string) bool { return o.value(path...) == true }

// list returns the objects in an array.
func (o object) list(path ...string) []object {
	items, _ := o.value(path...).([]any)
	var objects []object
	for _, item := range items {
		if found := asObject(item); found != nil {
			objects = append(objects, found)
		}
	}
	return objects
}

// texts returns the strings in an array.
func (o object) texts(path ...string) []string {
	items, _ := o.value(path...).([]any)
	var texts []string
	for _, item := range items {
		if text, ok := item.(string); ok {
			texts = append(texts, bmc.CleanText(text))
		}
	}
	return texts
}

// link returns where a reference leads; with no path, the object's own address.
func (o object) link(path ...string) string { return o.child(path...).raw("@odata.id") }

// links returns where an array of references leads, without repeats.
func (o object) links(path ...string) []string { return linksOf(distinct(o.list(path...))) }

// maxQuantity is above any real count or size. BMCs write all ones for "unknown".
const maxQuantity = 1 << 53

// quantity returns a count or a size, or zero if the BMC tells none that can be true.
func quantity(doc object, path ...string) float64 {
	if number, _ := doc.number(path...); number > 0 && number < maxQuantity {
		return number
	}
	return 0
}
