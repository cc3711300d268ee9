package bench

import (
	"crypto/tls"
	"crypto/x509"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/testing/teststores"
)

const limitRoundTrips = 5

var measuredLimit time.Duration

// physicalLimit is what a network boot takes a client that knows the very moment to look: five round trips and one transition.
func physicalLimit(b *testing.B) time.Duration {
	if measuredLimit == 0 {
		measuredLimit = limitOf(b, "The physical limit", latency(), transition())
	}
	return measuredLimit
}

func limitOf(b *testing.B, name string, latency, transition time.Duration) time.Duration {
	r := newRoom(b, teststores.SQLite(b), 1)
	machine, roots := r.Sim.BMCs()[0], x509.NewCertPool()
	machine.SetLatency(latency)
	machine.SetTransition(transition)
	roots.AppendCertsFromPEM([]byte(r.Sim.CACertPEM()))
	client := &http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots, MinVersion: tls.VersionTLS12}}}
	defer client.CloseIdleConnections()
	send := func(method, below, body string) {
		request, err := http.NewRequestWithContext(b.Context(), method, machine.URL()+machine.Path()+below, strings.NewReader(body))
		must(b, err)
		request.SetBasicAuth(r.Sim.Username(), r.Sim.Password())
		request.Header.Set("Content-Type", "application/json")
		response, err := client.Do(request)
		must(b, err)
		defer response.Body.Close()
		_, err = io.Copy(io.Discard, response.Body)
		must(b, err)
	}
	start := time.Now()
	send(http.MethodGet, "", "")
	send(http.MethodPatch, "", `{"Boot":{"BootSourceOverrideEnabled":"Once","BootSourceOverrideTarget":"Pxe"}}`)
	send(http.MethodGet, "", "")
	send(http.MethodPost, "/Actions/ComputerSystem.Reset", `{"ResetType":"On"}`)
	time.Sleep(transition)
	send(http.MethodGet, "", "")
	limit := time.Since(start)
	r.wantBooted(1)
	note(name, sample{wall: limit, requests: machine.RequestCount(), connections: machine.Connections()})
	return limit
}
