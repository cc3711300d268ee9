package control

import (
	"context"
	"errors"
	"maps"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc/redfish/resource"
)

// armHTTP sets the image in the same write as the override. With no image it clears
// any earlier one, since only then does the firmware ask DHCP.
func (e *bootEdit) armHTTP(ctx context.Context, armed func(resource.Object) bool, changes []resource.Object) error {
	image := e.httpImage
	if image != "" && !takesHTTPImage(e.current.Doc) {
		return notAppliedError{e.NewError(bmc.Unsupported, e.op, "the system does not accept "+httpURIKey, "Remove image from boot, and let DHCP provide the URL.")}
	}
	hasImage := func(doc resource.Object) bool { return doc.Raw("Boot", httpURIKey) == image }
	switch {
	case hasImage(e.current.Doc):
	case image == "":
		// BMCs differ in which of these they take for no URI.
		changes = append(withHTTPURI(changes, nil), withHTTPURI(changes, "")...)
	default:
		changes = withHTTPURI(changes, image)
	}
	err := e.apply(ctx, func(doc resource.Object) bool { return armed(doc) && hasImage(doc) }, changes...)
	switch {
	case !errors.As(err, new(notAppliedError)):
		return err
	case image != "" && bmc.FaultOf(e.classifyImageError(image, err)) == bmc.ImageRefused:
		return notAppliedError{e.classifyImageError(image, err)}
	case armed(e.current.Doc) && !hasImage(e.current.Doc):
		return notAppliedError{e.NewError(bmc.Refused, e.op, "it stored a different "+httpURIKey+" from the one requested", bmc.AdviseFirmware)}
	}
	return err
}

func withHTTPURI(changes []resource.Object, uri any) []resource.Object {
	var extended []resource.Object
	for _, change := range changes {
		change = maps.Clone(change)
		change[httpURIKey] = uri
		extended = append(extended, change)
	}
	return extended
}
