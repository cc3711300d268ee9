package kubestore

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strings"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
)

// statusError is an error that the API server, or something in front of it, replied with.
type statusError struct {
	host                          string
	code                          int
	reason, resourceKind, message string
}

func (r *statusError) Error() string {
	return fmt.Sprintf("%s answered HTTP %d %.500q", r.host, r.code, r.message)
}

// isTransient includes a list whose snapshot expired between pages, and writers that collided on the namespace's quota.
func (r *statusError) isTransient() bool {
	switch r.code {
	case http.StatusRequestTimeout, http.StatusConflict, http.StatusGone, http.StatusTooManyRequests:
		return true
	}
	return r.code >= http.StatusInternalServerError
}

func hasReason(err error, reason string) bool {
	r, ok := errors.AsType[*statusError](err)
	return ok && r.reason == reason
}

func isMissing(err error, resource string) bool {
	r, ok := errors.AsType[*statusError](err)
	return ok && r.reason == "NotFound" && r.resourceKind == resource
}

// classifyWriteError is classifyError for a write that carried a version.
func (s *Store) classifyWriteError(err error) error {
	if hasReason(err, "Conflict") || isMissing(err, "configmaps") {
		return store.ErrConflict
	}
	return s.classifyError(err)
}

// classifyError names the store and the next step.
func (s *Store) classifyError(err error) error {
	r, isStatus := errors.AsType[*statusError](err)
	switch {
	case err == nil:
		return nil
	case errors.Is(err, context.DeadlineExceeded), isStatus && r.isTransient():
		return fmt.Errorf("%w: %w", store.ErrUnavailable, err)
	case errors.Is(err, store.ErrUnavailable):
		return err
	case !isStatus:
		return fmt.Errorf("%s: %w", s, err)
	case isMissing(err, "namespaces"):
		return fmt.Errorf("%s: the namespace does not exist at %s. Check the store's URL and the kubeconfig's current context, "+
			"or run `kubectl create namespace %s`", s, r.host, s.namespace)
	case r.code == http.StatusUnauthorized:
		return fmt.Errorf("%s: %s did not accept the kubeconfig's credentials (HTTP 401). Log in again, or renew the token or certificate", s, r.host)
	case r.code == http.StatusForbidden:
		return fmt.Errorf("%s: %w. Check that the namespace exists, that a Role there lets this user get, list, create, update and delete configmaps, "+
			"and that no quota or policy forbids them", s, err)
	default:
		return fmt.Errorf("%s: %w. Check the namespace's admission policies, and any proxy in front of the API server", s, err)
	}
}

// transportError tells a fault in the kubeconfig, which is permanent, from an outage.
func (c *client) transportError(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if withURL, ok := errors.AsType[*url.Error](err); ok {
		err = withURL.Err
	}
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	_, notTLS := errors.AsType[tls.RecordHeaderError](err)
	alert, _ := errors.AsType[*net.OpError](err)
	switch {
	case untrusted:
		return fmt.Errorf("the certificate of %s is not trusted: %w. Check `certificate-authority` and `server` in the kubeconfig", c.server.Host, err)
	case notTLS, errors.Is(err, http.ErrSchemeMismatch):
		return fmt.Errorf("%s does not speak TLS. Check `server` in the kubeconfig", c.server.Host)
	case alert != nil && alert.Op == "remote error" && strings.Contains(alert.Error(), "certificate"):
		return fmt.Errorf("%s refused the client certificate: %w. Renew it in the kubeconfig", c.server.Host, err)
	case strings.HasPrefix(err.Error(), "getting credentials:"): // client-go has no type for it.
		return fmt.Errorf("the kubeconfig's credential program failed: %w. Check that it is installed and logged in", err)
	}
	return fmt.Errorf("%w: %s: %w", store.ErrUnavailable, c.server.Host, err)
}
