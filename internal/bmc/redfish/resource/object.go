// Package resource is Redfish's data model: JSON documents, the links between them, and collections.
//
// BMCs bend the schema, so an Object treats a value of the wrong type as absent. Collections are
// read through a Reader, with $expand where that works, across pages, and within limits on their
// size. The package makes no HTTP requests of its own.
package resource

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc"
)

// Reader fetches a BMC's resources. It is safe for concurrent use, and callers
// do not change what it returns.
type Reader interface {
	// Get reads a link as given. Its error is errNotFound for a dead link or one
	// to another origin; any other error is a fault that may pass.
	Get(ctx context.Context, link string) (Object, error)
	// Root returns the service root.
	Root(ctx context.Context) (Object, error)
}

// Object is a JSON document, read leniently: a value of the wrong type, such as
// "N/A" for a number, is absent. Accessors take a path of keys and work on nil.
type Object map[string]any

// ParseObject parses a JSON object, with or without a byte order mark.
func ParseObject(body []byte) (Object, error) {
	var parsed Object
	if err := json.Unmarshal(bytes.TrimPrefix(body, []byte("\ufeff")), &parsed); err != nil {
		return nil, err
	}
	if parsed == nil {
		return nil, errors.New("null is not a JSON object")
	}
	return parsed, nil
}

// Value returns the value at the path, or nil.
func (o Object) Value(path ...string) any {
	var found any = map[string]any(o)
	for _, key := range path {
		found = AsObject(found)[key]
	}
	return found
}

// AsObject returns the value as an Object, or nil if it is not one.
func AsObject(value any) Object {
	if already, ok := value.(Object); ok {
		return already
	}
	fields, _ := value.(map[string]any)
	return fields
}

// Has reports whether there is a value of any type but null.
func (o Object) Has(path ...string) bool { return o.Value(path...) != nil }

// Child returns the object at the path, or nil.
func (o Object) Child(path ...string) Object { return AsObject(o.Value(path...)) }

// Raw returns a string untouched, for what goes back to the BMC: links and ETags.
func (o Object) Raw(path ...string) string {
	text, _ := o.Value(path...).(string)
	return text
}

// Text returns a string that is safe to print.
func (o Object) Text(path ...string) string { return bmc.CleanText(o.Raw(path...)) }

// Number returns a number, and whether there is one.
func (o Object) Number(path ...string) (float64, bool) {
	number, ok := o.Value(path...).(float64)
	return number, ok
}

// Flag reports whether the value is true.
func (o Object) Flag(path ...string) bool { return o.Value(path...) == true }

// List returns the objects in an array.
func (o Object) List(path ...string) []Object {
	items, _ := o.Value(path...).([]any)
	var objects []Object
	for _, item := range items {
		if found := AsObject(item); found != nil {
			objects = append(objects, found)
		}
	}
	return objects
}

// Texts returns the strings in an array.
func (o Object) Texts(path ...string) []string {
	items, _ := o.Value(path...).([]any)
	var texts []string
	for _, item := range items {
		if text, ok := item.(string); ok {
			texts = append(texts, bmc.CleanText(text))
		}
	}
	return texts
}

// Link returns where a reference leads; with no path, the object's own address.
func (o Object) Link(path ...string) string { return o.Child(path...).Raw("@odata.id") }

// Links returns where an array of references leads, without repeats.
func (o Object) Links(path ...string) []string { return LinksOf(Distinct(o.List(path...))) }

// MaxQuantity is above any real count or size. BMCs write all ones for "unknown".
const MaxQuantity = 1 << 53

// Quantity returns a count or a size, or zero if the BMC reports no plausible one.
func Quantity(doc Object, path ...string) float64 {
	if number, _ := doc.Number(path...); number > 0 && number < MaxQuantity {
		return number
	}
	return 0
}
