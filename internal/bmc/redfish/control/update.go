package control

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc/redfish/client"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc/redfish/resource"
)

const (
	opReadUpdateService = "read the update service"
	opUpdate            = "update firmware"

	pushKey     = "MultipartHttpPushUri"
	transferKey = "TransferProtocol"
	immediate   = "Immediate"

	adviseOtherMethod = "Use the vendor's tools for this server."
)

// updateService is the UpdateService resource, with what it offers.
type updateService struct {
	bmc.UpdateMethods
	doc, action resource.Object
}

// ReadUpdateService returns nil if the BMC has none.
func (c *Controller) ReadUpdateService(ctx context.Context) (resource.Object, error) {
	root, err := c.Root(ctx)
	if err != nil || root.Link("UpdateService") == "" {
		return nil, err
	}
	got, err := c.readOptional(ctx, opReadUpdateService, root.Link("UpdateService"))
	return got.Doc, err
}

func (c *Controller) readUpdateMethods(ctx context.Context) (updateService, error) {
	doc, err := c.ReadUpdateService(ctx)
	if err != nil || doc.Value("ServiceEnabled") == false {
		return updateService{}, err
	}
	s := updateService{doc: doc, action: doc.Child("Actions", "#UpdateService.SimpleUpdate")}
	s.Push, s.Pull, s.MaxBytes = doc.Raw(pushKey) != "", s.action.Raw("target") != "", int64(resource.Quantity(doc, "MaxImageSizeBytes"))
	s.Protocols = s.action.Texts(transferKey + "@Redfish.AllowableValues")
	if link := s.action.Raw("@Redfish.ActionInfo"); len(s.Protocols) == 0 && link != "" {
		var info client.Reply
		info, err = c.readOptional(ctx, opReadUpdateService, link)
		s.Protocols = allowedIn(info.Doc, transferKey)
	}
	return s, err
}

// UpdateMethods implements bmc.FirmwareUpdater.
func (c *Controller) UpdateMethods(ctx context.Context) (bmc.UpdateMethods, error) {
	service, err := c.readUpdateMethods(ctx)
	if err != nil {
		return bmc.UpdateMethods{}, c.PublicError(ctx, err)
	}
	return service.UpdateMethods, nil
}

// UpdateFirmware implements bmc.FirmwareUpdater.
func (c *Controller) UpdateFirmware(ctx context.Context, update bmc.FirmwareUpdate) (bmc.Task, error) {
	c.HideImageSecrets(update.URL)
	c.HideSeedSecrets(update.URL) // The path of a served file is all that guards it.
	_, err := c.cachedSystem(ctx)
	if err != nil {
		return bmc.Task{}, c.PublicError(ctx, err)
	}
	service, err := c.readUpdateMethods(ctx)
	if err != nil {
		return bmc.Task{}, c.PublicError(ctx, err)
	}
	parameters, err := c.updateParameters(service, update)
	if err != nil {
		return bmc.Task{}, err
	}
	req, got, err := c.sendUpdate(ctx, service, update, parameters)
	if err == nil && !parameters.Has(applyTimeKey) && slices.Contains(got.Missing(), "OperationApplyTime") {
		parameters[applyTimeKey] = immediate
		if update.OnReset {
			parameters[applyTimeKey] = onReset
		}
		req, got, err = c.sendUpdate(ctx, service, update, parameters)
		if err == nil && update.OnReset && got.Rejects(onReset) {
			parameters[applyTimeKey] = immediate
			req, got, err = c.sendUpdate(ctx, service, update, parameters)
		}
	}
	switch {
	case err != nil:
		return bmc.Task{}, err
	case got.NeedsLicense():
		return bmc.Task{}, c.NewError(bmc.Unsupported, opUpdate, c.Message(got), "Install a license for this feature on the BMC.")
	case got.Status == http.StatusConflict:
		return bmc.Task{}, c.TemporaryError(bmc.Refused, opUpdate, c.Message(got), bmc.AdviseWait)
	case got.Status == http.StatusRequestEntityTooLarge:
		return bmc.Task{}, c.NewError(bmc.ImageRefused, opUpdate, c.Message(got), "Check that the image is meant for this BMC.")
	}
	task, err := c.AcceptedTask(req, got)
	if update.File == nil && bmc.FaultOf(err) == bmc.Refused {
		err = c.classifyImageError(update.URL, err)
	}
	return task, err
}

// updateParameters refuses what the BMC has said that it cannot take.
func (c *Controller) updateParameters(s updateService, update bmc.FirmwareUpdate) (resource.Object, error) {
	parameters := resource.Object{}
	// A Dell lists its apply times for SimpleUpdate only, and takes them for a push too.
	applyTimes := s.action.Texts(applyTimeKey+"Support", "SupportedValues")
	if update.File != nil {
		switch size := update.File.Size(); {
		case !s.Push:
			return nil, c.NewError(bmc.Unsupported, opUpdate, "it does not accept multipart uploads", adviseOtherMethod)
		case size == 0:
			return nil, c.NewError(bmc.ImageRefused, opUpdate, "the image is empty", "Check the file.")
		case s.MaxBytes > 0 && size > s.MaxBytes:
			return nil, c.NewError(bmc.ImageRefused, opUpdate, fmt.Sprintf("the image has %d bytes, and the BMC accepts at most %d",
				size, s.MaxBytes), "Check that the image is meant for this BMC.")
		}
		if own := s.doc.Texts(pushKey+applyTimeKey+"Support", "SupportedValues"); own != nil {
			applyTimes = own
		}
		parameters["Targets"] = []string{}
	} else {
		at, err := url.Parse(update.URL)
		switch {
		case !s.Pull:
			return nil, c.NewError(bmc.Unsupported, opUpdate, "it has no SimpleUpdate action, so it cannot fetch an image", adviseOtherMethod)
		case err != nil || at.Host == "":
			return nil, c.NewError(bmc.ImageRefused, opUpdate, "the image's URL is malformed", adviseImage)
		case len(s.Protocols) > 0 && !slices.Contains(s.Protocols, strings.ToUpper(at.Scheme)):
			return nil, c.NewError(bmc.ImageRefused, opUpdate, "it fetches images only by "+strings.Join(s.Protocols, ", "), adviseImage)
		case len(s.Protocols) > 0:
			parameters[transferKey] = strings.ToUpper(at.Scheme)
		}
		parameters["ImageURI"] = update.URL
	}
	if len(update.Targets) > 0 {
		parameters["Targets"] = update.Targets
	}
	if len(update.OEM) > 0 {
		parameters["Oem"] = update.OEM
	}
	if update.OnReset && slices.Contains(applyTimes, onReset) {
		parameters[applyTimeKey] = onReset
	} else if slices.Contains(applyTimes, immediate) {
		parameters[applyTimeKey] = immediate
	}
	return parameters, nil
}

func (c *Controller) sendUpdate(ctx context.Context, s updateService, update bmc.FirmwareUpdate, parameters resource.Object) (req client.Request, got client.Reply, err error) {
	req = client.Request{Op: opUpdate, Method: http.MethodPost, Link: s.action.Raw("target"), Body: parameters, Mutates: true, Slow: true}
	if update.File != nil {
		req.Link, req.Body = s.doc.Raw(pushKey), nil
		if req.Upload, err = client.NewUpload(parameters, cmp.Or(update.FileName, "firmware.bin"), update.File); err != nil {
			return req, got, err
		}
	}
	c.manager = nil // Its version is about to change.
	got, err = c.write(ctx, req)
	return req, got, err
}
