package amt

import (
	"bytes"
	"errors"
	"fmt"
	"html"
	"io"
	"net/http"
	"reflect"

	"github.com/bmc-toolbox/bmclib/v2/providers/intelamt"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc"
)

// maxBMCLibRequests ends an enumeration that never does. A call needs about ten.
const maxBMCLibRequests = 64

// placeholderHost stands in for the address, as the stock driver cannot write an IPv6 one.
const placeholderHost = "amt.invalid"

// callBMCLib makes one call to the stock driver, whose requests all go through send.
func (c *client) callBMCLib(op string, call func(*intelamt.Conn) (bool, error)) (err error) {
	bmclibTransport := &bmclibTransport{client: c, op: op}
	defer func() {
		if cause := recover(); cause != nil {
			err = c.fail(bmc.BadReply, op, bmc.CleanText(fmt.Sprint("bmclib's driver failed: ", cause)), adviseAMT)
		}
	}()
	// It gets no address and no login: send adds those.
	conn := intelamt.New(placeholderHost, "", "")
	httpClientOf(conn).Transport = bmclibTransport
	_, err = call(conn)
	switch {
	case bmclibTransport.failure != nil:
		return bmclibTransport.failure
	case err != nil && bmclibTransport.lastWasWrite:
		// send has seen AMT accept it, and only the stock driver's stricter reading failed.
		return c.fail(bmc.ReplyLost, op, bmc.CleanText(err.Error()), bmc.AdviseLost)
	case err != nil:
		return c.fail(bmc.Refused, op, bmc.CleanText(err.Error()), adviseRefused)
	}
	return nil
}

// httpClientOf reaches the stock driver's HTTP client, for which it has no option. Left as it is, that client
// accepts any certificate and any size of reply, and has no place for a check before a write. go.mod fixes the
// version whose fields these are, and with another layout every test of a write fails.
func httpClientOf(conn *intelamt.Conn) *http.Client {
	value := reflect.ValueOf(conn).Elem().FieldByName("client").Elem()
	for _, name := range []string{"conn", "WsmanClient", "httpClient"} {
		value = reflect.Indirect(value).FieldByName(name)
	}
	return (*http.Client)(value.Convert(reflect.TypeFor[*http.Client]()).UnsafePointer())
}

// bmclibTransport is the stock driver's transport for one call. That driver drops some
// errors and carries on, so the first is kept here, and nothing is sent after it.
type bmclibTransport struct {
	client *client
	op     string

	requests     int
	lastWasWrite bool
	failure      error
}

func (c *bmclibTransport) RoundTrip(req *http.Request) (*http.Response, error) {
	if req.Body == nil {
		// It opens by asking for a challenge, which without a login it never uses.
		return &http.Response{StatusCode: http.StatusUnauthorized, Header: http.Header{"Www-Authenticate": {`Digest realm=""`}}, Body: http.NoBody}, nil
	}
	body, err := io.ReadAll(req.Body)
	if err := errors.Join(err, req.Body.Close()); err != nil {
		return nil, err
	}
	if c.requests++; c.failure == nil && c.requests > maxBMCLibRequests {
		c.failure = c.client.fail(bmc.BadReply, c.op, "a list in its answers does not end", adviseAMT)
	}
	if c.failure != nil {
		return nil, c.failure
	}
	body = bytes.Replace(body, []byte("http://"+placeholderHost+":16992/wsman"), []byte(html.EscapeString(c.client.url())), 1)
	var got reply
	if got, c.failure = c.client.send(req.Context(), c.op, body); c.failure != nil {
		return nil, c.failure
	}
	c.lastWasWrite = mutates(body)
	return &http.Response{StatusCode: http.StatusOK, Body: io.NopCloser(bytes.NewReader(got.body))}, nil
}
