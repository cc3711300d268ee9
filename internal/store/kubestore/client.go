package kubestore

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"

	utilnet "k8s.io/apimachinery/pkg/util/net"
	"k8s.io/client-go/rest"
)

// client takes TLS and credentials from client-go, but not its RESTClient. That one limits the rate,
// prints warnings, and repeats a write on Retry-After, which makes a write that landed look like a conflict.
type client struct {
	http   *http.Client
	server *url.URL
	token  string
}

type request struct {
	method, path string
	query        url.Values
	body         any
}

func newClient(kubeconfig string) (*client, error) {
	config, err := loadConfig(kubeconfig)
	if err != nil {
		return nil, err
	}
	config.UserAgent = "terraform-provider-baremetal"
	if config.Proxy == nil {
		// The same as the default, but it keeps the transport out of client-go's cache, so that it is ours to close.
		config.Proxy = http.ProxyFromEnvironment
	}
	server, _, err := rest.DefaultServerUrlFor(config)
	if err != nil {
		return nil, kubeconfigError(kubeconfig, err)
	}
	transport, err := rest.TransportFor(config)
	if err != nil {
		return nil, kubeconfigError(kubeconfig, err)
	}
	// The transport would hand the token to wherever a redirect points.
	noRedirects := func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	return &client{http: &http.Client{Transport: transport, CheckRedirect: noRedirects}, server: server, token: config.BearerToken}, nil
}

func (c *client) close() { utilnet.CloseIdleConnectionsFor(c.http.Transport) }

// do repeats a request only after a 401, and only once. The API server has not acted on it,
// and client-go has by then asked the kubeconfig's exec plugin for a new token.
func (c *client) do(ctx context.Context, r request, reply any) error {
	err := c.doOnce(ctx, r, reply)
	if status, ok := errors.AsType[*statusError](err); ok && status.code == http.StatusUnauthorized {
		return c.doOnce(ctx, r, reply)
	}
	return err
}

func (c *client) doOnce(ctx context.Context, r request, reply any) error {
	var body io.Reader
	if r.body != nil {
		encoded, err := json.Marshal(r.body)
		if err != nil {
			return err
		}
		body = bytes.NewReader(encoded)
	}
	address := c.server.JoinPath(r.path)
	address.RawQuery = r.query.Encode()
	req, err := http.NewRequestWithContext(ctx, r.method, address.String(), body)
	if err != nil {
		return err
	}
	req.GetBody = nil // Without it, net/http cannot send the body again.
	req.Header.Set("Accept", "application/json")
	req.Header.Set("Content-Type", "application/json")

	response, err := c.http.Do(req)
	if err != nil {
		return c.transportError(ctx, err)
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	if err != nil {
		return c.transportError(ctx, err)
	}
	if response.StatusCode >= http.StatusMultipleChoices {
		return c.responseError(response.StatusCode, text)
	}
	if json.Unmarshal(text, reply) != nil {
		return c.notKubernetesError(response.StatusCode)
	}
	return nil
}

func (c *client) responseError(code int, body []byte) error {
	var status struct {
		Kind, Reason, Message string
		Details               struct{ Kind string }
	}
	r := &statusError{host: c.server.Host, code: code, message: http.StatusText(code)}
	if json.Unmarshal(body, &status) == nil && status.Kind == "Status" {
		r.reason, r.resourceKind, r.message = status.Reason, status.Details.Kind, status.Message
	} else if code < http.StatusBadRequest || code == http.StatusNotFound {
		return c.notKubernetesError(code)
	}
	if c.token != "" {
		r.message = strings.ReplaceAll(r.message, c.token, "***")
	}
	return r
}

func (c *client) notKubernetesError(code int) error {
	return fmt.Errorf("%s answered HTTP %d, but not as a Kubernetes API server does. Check `server` in the kubeconfig", c.server.Host, code)
}
