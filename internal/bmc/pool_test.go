package bmc

import (
	"errors"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"
)

func TestRoundTripOn_SendsNothingOnAnotherConnection(t *testing.T) {
	t.Parallel()
	var requests atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { requests.Add(1) }))
	t.Cleanup(server.Close)
	p := newPool(func() *http.Transport { return &http.Transport{DialContext: dialFunc(new(net.Dialer).DialContext)} }, false)
	t.Cleanup(p.closeIdleConnections)
	slot := &p[0]
	post := func(id ConnID, deadline time.Time) error {
		req, err := http.NewRequestWithContext(t.Context(), http.MethodPost, server.URL, strings.NewReader("{}"))
		if err != nil {
			return err
		}
		response, err := slot.RoundTripOn(req, id, deadline)
		if err != nil {
			return err
		}
		return response.Body.Close()
	}
	future, past := time.Now().Add(time.Hour), time.Now().Add(-time.Second)
	if err := post(ConnID{}, future); err != nil {
		t.Fatal(err)
	}
	first := slot.ConnID()
	for _, step := range []struct {
		name      string
		closeIdle bool
		deadline  time.Time
		want      error
	}{
		{name: "still open"},
		{name: "closed", closeIdle: true, want: ErrConnClosed},
		{name: "a new one, too late", deadline: past, want: ErrConnClosed},
		{name: "a new one, in time", deadline: future},
		{name: "another is open", want: ErrConnClosed},
	} {
		if step.closeIdle {
			p.closeIdleConnections()
		}
		requests.Store(0)
		if err := post(first, step.deadline); !errors.Is(err, step.want) || (requests.Load() == 1) != (step.want == nil) {
			t.Errorf("%s: got %v after %d requests", step.name, err, requests.Load())
		}
	}
}
