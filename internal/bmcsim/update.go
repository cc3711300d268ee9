package bmcsim

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"hash"
	"io"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
)

const (
	pushKey            = "MultipartHttpPushUri"
	simpleUpdateAction = "#UpdateService.SimpleUpdate"

	firmwareHeader = "bmcsim firmware\n%s\n%s\n"
)

// FirmwareImage returns an image that brings a component to a version. The component is "bios", "bmc", or
// the Id or Name of an inventory entry. Anything may be appended. The task of any other image fails.
func FirmwareImage(component, version string) []byte {
	return fmt.Appendf(nil, firmwareHeader, component, version)
}

// firmwareReader keeps only a digest of an image, and the start of it.
type firmwareReader struct {
	digest hash.Hash
	start  []byte
	size   int64
	name   string
}

func newFirmwareReader(name string) *firmwareReader {
	return &firmwareReader{digest: sha256.New(), name: name}
}

func (f *firmwareReader) Write(p []byte) (int, error) {
	f.start = append(f.start, p[:min(len(p), 512-len(f.start))]...)
	f.size += int64(len(p))
	return f.digest.Write(p)
}

// contents is empty unless it is a FirmwareImage.
func (f *firmwareReader) contents() (component, version string) {
	lines := strings.SplitN(string(f.start), "\n", 4)
	if len(lines) < 4 || !strings.HasPrefix(string(f.start), string(FirmwareImage(lines[1], lines[2]))) {
		return "", ""
	}
	return lines[1], lines[2]
}

// readUpload streams a multipart body. Its parameters become the request's body.
func (r *request) readUpload() error {
	parts, err := r.MultipartReader()
	if err != nil {
		return err
	}
	for {
		part, err := parts.NextPart()
		switch {
		case err == io.EOF: //nolint:errorlint // A body that is cut short wraps it.
			return nil
		case err != nil:
		case part.FormName() == "UpdateParameters" && part.Header.Get("Content-Type") == "application/json":
			r.body, err = io.ReadAll(io.LimitReader(part, maxRequestBytes))
		case part.FormName() == "UpdateFile":
			r.upload = newFirmwareReader(part.FileName())
			_, err = io.Copy(r.upload, part)
		}
		if err != nil {
			return err
		}
	}
}

func (b *BMC) updateOperationAt(at string) *operation {
	service := b.styled(UpdateServicePath)
	op := &operation{system: b.System, method: http.MethodPost, kind: FirmwareUpdate, accepted: b.updateAccepted}
	switch at {
	case trimSlash(text(service, pushKey)):
		op.check, op.notJSON = b.checkPush, true
	case trimSlash(text(service, "Actions", simpleUpdateAction, "target")):
		op.check = b.checkSimpleUpdate
	default:
		return nil
	}
	return op
}

func (b *BMC) checkPush(r *request) (effect, *reply) {
	limit, _ := plainValue(b.stored(UpdateServicePath)["MaxImageSizeBytes"]).(float64)
	switch {
	case r.ContentLength < 0:
		return nil, errorReply(http.StatusLengthRequired, "HeaderMissing", "The header %s is missing.", "Content-Length")
	case r.upload == nil || r.json == nil:
		return nil, errorReply(http.StatusBadRequest, "MissingOrMalformedPart", "The request needs the parts UpdateParameters and UpdateFile.")
	case limit > 0 && float64(r.upload.size) > limit:
		return nil, errorReply(http.StatusRequestEntityTooLarge, "PayloadTooLarge", "The image is over %s bytes.", strconv.Itoa(int(limit)))
	}
	if refusal := b.checkUpdate(r); refusal != nil {
		return nil, refusal
	}
	return func() { b.beginFlash(r, Push, r.upload) }, nil
}

// checkSimpleUpdate fetches the image before it answers. The BMC's lock is released meanwhile.
func (b *BMC) checkSimpleUpdate(r *request) (effect, *reply) {
	if refusal := b.checkUpdate(r, "ImageURI", "TransferProtocol"); refusal != nil {
		return nil, refusal
	}
	info := b.stored(text(b.stored(UpdateServicePath), "Actions", simpleUpdateAction, actionInfo))
	for _, parameter := range list(info, "Parameters") {
		if name := text(parameter, "Name"); lookup(parameter, "Required") == true && r.json[name] == nil {
			return nil, errorReply(http.StatusBadRequest, "ActionParameterMissing", "SimpleUpdate needs the parameter %q.", name)
		}
	}
	location := text(r.json, "ImageURI")
	if !fetchable(location) {
		return nil, imageErrorReply(location)
	}
	image, client := newFirmwareReader(location), newFetcher(b.faults)
	defer client.CloseIdleConnections()
	b.mu.Unlock()
	err := client.download(context.WithoutCancel(r.Context()), image, location)
	b.mu.Lock()
	if err != nil {
		return nil, imageErrorReply(location)
	}
	return func() { b.beginFlash(r, Pull, image) }, b.checkUpdate(r, "ImageURI", "TransferProtocol")
}

// checkUpdate checks what both methods share.
func (b *BMC) checkUpdate(r *request, parameters ...string) *reply {
	for _, name := range slices.Sorted(maps.Keys(r.json)) {
		if !slices.Contains(append(parameters, "Targets", "Oem", applyTimeKey), name) {
			return errorReply(http.StatusBadRequest, "ActionParameterUnknown", "An update has no parameter %q.", name)
		}
	}
	for _, at := range texts(r.json, "Targets") {
		if b.stored(trimSlash(at)) == nil {
			return errorReply(http.StatusBadRequest, "ActionParameterValueNotInList", "The value %q is not allowed for %q.", at, "Targets")
		}
	}
	service := b.styled(UpdateServicePath)
	listed := slices.Concat([]string{immediate}, texts(service, pushKey+applyTimeKey+"Support", "SupportedValues"),
		texts(service, "Actions", simpleUpdateAction, applyTimeKey+"Support", "SupportedValues"))
	switch when := text(r.json, applyTimeKey); {
	case when == "" && b.settingsFaults.NeedsApplyTime:
		return errorReply(http.StatusBadRequest, "PropertyMissing", "The property %q is required.", applyTimeKey)
	case when != "" && !slices.Contains(listed, when):
		return errorReply(http.StatusBadRequest, "ActionParameterValueNotInList", "The value %q is not allowed for %q.", when, applyTimeKey)
	case slices.ContainsFunc(b.flashes, func(f *flash) bool { return f.State == FlashWriting }):
		return b.unavailable()
	}
	return nil
}

func (b *BMC) updateAccepted() *reply {
	if consumeFault(&b.settingsFaults.LoseUpdateReplies) {
		return &reply{}
	}
	f := b.flashes[len(b.flashes)-1]
	answer := (&reply{status: http.StatusAccepted}).set("Location", f.taskPath)
	if !f.dell {
		answer.body = f.taskView()
	}
	return answer
}

func compactJSON(value any) string {
	if value == nil {
		return ""
	}
	encoded, _ := json.Marshal(value) // It was JSON before.
	return string(encoded)
}
