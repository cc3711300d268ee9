package client

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"mime/multipart"
	"net/textproto"
	"regexp"
	"sync/atomic"
	"time"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc/redfish/resource"
)

const (
	// slowestUpload, in bytes a second, sets the time that an upload gets beyond the request timeout.
	slowestUpload = 128 << 10
	// slowReplyTime is what a Slow request gets beyond it.
	slowReplyTime = 5 * time.Minute
)

var unsafeInFileName = regexp.MustCompile(`[^A-Za-z0-9._-]`)

// Upload is the multipart body of a firmware push. Each try streams the file anew.
type Upload struct {
	file        *io.SectionReader
	head, tail  []byte
	contentType string
	// complete says that the latest try has taken the whole file, so the BMC may have it.
	complete atomic.Bool
	// fileErr is why the file could not be read.
	fileErr atomic.Pointer[error]
}

// NewUpload returns the body with the parts that Redfish defines, parameters first.
func NewUpload(parameters resource.Object, name string, file *io.SectionReader) (*Upload, error) {
	encoded, err := json.Marshal(parameters)
	if err != nil {
		return nil, err
	}
	// Writing to memory does not fail.
	var frame bytes.Buffer
	form := multipart.NewWriter(&frame)
	part, _ := form.CreatePart(textproto.MIMEHeader{"Content-Disposition": {`form-data; name="UpdateParameters"`}, "Content-Type": {"application/json"}})
	_, _ = part.Write(encoded)
	_, _ = form.CreateFormFile("UpdateFile", unsafeInFileName.ReplaceAllString(name, "_"))
	split := frame.Len()
	_ = form.Close()
	return &Upload{file: file, head: frame.Bytes()[:split], tail: frame.Bytes()[split:], contentType: form.FormDataContentType()}, nil
}

// extraTime is what a request may take beyond the request timeout.
func (r Request) extraTime() (extra time.Duration) {
	if r.Slow {
		extra = slowReplyTime
	}
	if r.Upload != nil {
		extra += time.Duration(r.Upload.file.Size()/slowestUpload) * time.Second
	}
	return extra
}

// open is a retryablehttp.ReaderFunc.
func (u *Upload) open() (io.Reader, error) {
	u.complete.Store(false)
	body := io.MultiReader(bytes.NewReader(u.head), &uploadFile{upload: u}, bytes.NewReader(u.tail))
	return sizedReader{body, len(u.head) + int(u.file.Size()) + len(u.tail)}, nil
}

// sizedReader gives the request a Content-Length, so that it is not sent in chunks.
type sizedReader struct {
	io.Reader
	size int
}

func (r sizedReader) Len() int { return r.size }

type uploadFile struct {
	upload *Upload
	offset int64
}

func (f *uploadFile) Read(p []byte) (int, error) {
	u := f.upload
	n, err := u.file.ReadAt(p, f.offset)
	if f.offset += int64(n); f.offset == u.file.Size() {
		u.complete.Store(true)
		return n, io.EOF
	}
	if err != nil {
		err = fmt.Errorf("reading the image failed at byte %d of %d: %w", f.offset, u.file.Size(), err)
		u.fileErr.Store(&err)
	}
	return n, err
}

// noteFailedUpload tells a try that was cut short from one that lost its reply.
func (a *attempts) noteFailedUpload() {
	u := a.request.Upload
	if u == nil || u.complete.Load() {
		return
	}
	a.connected.Store(false)
	if err := u.fileErr.Load(); err != nil {
		a.aborted = a.client.NewError(bmc.ImageRefused, a.request.Op, (*err).Error(), "Check that nothing changes the file during an apply.")
	}
}
