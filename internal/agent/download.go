package agent

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/agent/protocol"
)

const (
	// stallTimeout is how long a download may bring nothing before it is tried again.
	stallTimeout = time.Minute
	// downloadTries is how many tries in a row may bring nothing.
	downloadTries = 60
)

// download reads an image's stream, and resumes it when it breaks. It ends with its context.
type download struct {
	Agent
	ctx    context.Context
	client *http.Client
	job    protocol.Install
	offset int64

	// body is nil between tries. When stall fires, the try is cancelled.
	body   io.ReadCloser
	cancel context.CancelFunc
	stall  *time.Timer
}

func (r *reporter) download(ctx context.Context, job protocol.Install) io.Reader {
	return &download{Agent: r.Agent, ctx: ctx, client: r.client, job: job}
}

func (d *download) Read(p []byte) (int, error) {
	if d.offset >= d.job.StreamBytes {
		return 0, io.EOF
	}
	for tries := 1; ; tries++ {
		n, err := d.try(p)
		d.offset += int64(n)
		if err != nil {
			d.close()
		}
		// The errors are not wrapped: this one is reported as the job's failure, and is not the stream's end.
		switch {
		case n > 0 || err == nil:
			return n, nil
		case errors.As(err, new(stopError)):
			return 0, errors.New(err.Error())
		case tries == downloadTries:
			return 0, fmt.Errorf("the download failed %d times at byte %d: %s", tries, d.offset, withoutURL(err).Error())
		case tries == 1 && d.ctx.Err() == nil:
			d.Console.Printf("The download was interrupted at byte %d, and will be resumed: %v", d.offset, withoutURL(err))
		}
		if err := sleep(d.ctx, d.Interval); err != nil {
			return 0, err
		}
	}
}

func (d *download) try(p []byte) (int, error) {
	if d.body == nil {
		if err := d.open(); err != nil {
			return 0, err
		}
	}
	// The time that the disk takes between reads is no stall.
	d.stall.Reset(stallTimeout)
	defer d.stall.Stop()
	return d.body.Read(p)
}

func (d *download) open() error {
	var ctx context.Context
	ctx, d.cancel = context.WithCancel(d.ctx)
	d.stall = time.AfterFunc(stallTimeout, d.cancel)
	request, err := newRequest(ctx, http.MethodGet, d.job.ImageURL, nil)
	if err != nil {
		return err
	}
	want := http.StatusOK
	if d.offset > 0 {
		want = http.StatusPartialContent
		request.Header.Set("Range", fmt.Sprintf("bytes=%d-", d.offset))
	}
	response, err := d.client.Do(request) //nolint:bodyclose // close does it.
	if err != nil {
		return err
	}
	d.body = response.Body
	if err := checkStatus(response, want); err != nil {
		return err
	}
	if d.offset > 0 && !strings.HasPrefix(response.Header.Get("Content-Range"), fmt.Sprintf("bytes %d-", d.offset)) {
		return errors.New("the answer was for another range")
	}
	return nil
}

func (d *download) close() {
	d.stall.Stop()
	d.cancel()
	if d.body != nil {
		_ = d.body.Close()
		d.body = nil
	}
}
