package bmcsim

import (
	"errors"
	"net"
	"net/http"
	"regexp"
	"strings"
	"sync/atomic"
)

var belowSystem = regexp.MustCompile(`/(Processors|Memory|Storage|EthernetInterfaces|LogServices|Thermal|Power)(/|$)`)

// foreignPort is a second port of the simulator's own, which no client should ever connect to.
type foreignPort struct {
	net.Listener
	accepted atomic.Int32
}

// Accept counts connections and hands over none.
func (e *foreignPort) Accept() (net.Conn, error) {
	for {
		conn, err := e.Listener.Accept()
		if err != nil {
			return nil, err
		}
		e.accepted.Add(1)
		abort(conn)
	}
}

// VisitsElsewhere returns how many connections reached the other origin that the "elsewhere" faults name.
func (b *BMC) VisitsElsewhere() int {
	b.mu.Lock()
	defer b.unlock()
	if b.foreignPort == nil {
		return 0
	}
	return int(b.foreignPort.accepted.Load())
}

// otherOrigin opens the second port on first use.
func (b *BMC) otherOrigin() (string, error) {
	if b.closed {
		return "", errors.New("the BMC is closed")
	}
	if b.foreignPort == nil {
		listener, err := listen(loopback, "0")
		if err != nil {
			return "", err
		}
		b.foreignPort = &foreignPort{Listener: listener}
		go b.server.Serve(b.foreignPort) //nolint:errcheck // Ends when the server is closed.
	}
	return strings.TrimSuffix(b.URL(), b.hostPort()) + b.foreignPort.Addr().String(), nil
}

// applyOriginFaults applies the faults that point a client at another origin.
func (b *BMC) applyOriginFaults(r *request, answer *reply) *reply {
	faults := &b.faults
	if answer.status == 0 || !faults.LinksElsewhere && !faults.ActionsElsewhere && !faults.LocationsElsewhere && !faults.RedirectsElsewhere {
		return answer
	}
	origin, err := b.otherOrigin()
	if err != nil {
		return errorReply(http.StatusInternalServerError, "InternalError", "The simulator could not open a second port: %s.", err.Error())
	}
	if faults.RedirectsElsewhere && r.isRead() {
		return (&reply{status: http.StatusTemporaryRedirect}).set("Location", origin+r.URL.RequestURI())
	}
	if location := answer.header.Get("Location"); faults.LocationsElsewhere && location != "" && answer.status/100 == 2 {
		answer.set("Location", origin+strings.TrimPrefix(location, b.URL()))
	}
	if answer.body != nil {
		answer.body = rewriteTexts(answer.body, func(key, value string) string {
			if faults.LinksElsewhere && key == odataID && belowSystem.MatchString(value) || faults.ActionsElsewhere && key == "target" {
				return origin + value
			}
			return value
		})
	}
	return answer
}
