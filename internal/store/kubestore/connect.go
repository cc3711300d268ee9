package kubestore

import (
	"context"
	"errors"
	"net/http"
	"net/url"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
)

// Requests in flight, for reads and for writes each. They share one HTTP/2 connection where the server has it.
const (
	maxClaimRequests = 4
	maxOtherRequests = 8
)

var errClosed = errors.New("the store has been closed")

// requestClass has its own concurrency limit, so that a claim's heartbeat never waits behind the servers of a pool, nor a read behind writes.
type requestClass struct{ claim, read bool }

func classOf(kind store.Kind, method string) requestClass {
	// The store's own record counts as a claim, since an operation may consult it at any step.
	return requestClass{claim: kind == store.KindClaim || kind == store.KindMeta, read: method == http.MethodGet}
}

func newLimits() map[requestClass]semaphore {
	return map[requestClass]semaphore{
		{claim: true, read: true}: make(semaphore, maxClaimRequests),
		{claim: true}:             make(semaphore, maxClaimRequests),
		{read: true}:              make(semaphore, maxOtherRequests),
		{}:                        make(semaphore, maxOtherRequests),
	}
}

type semaphore chan struct{}

func (s semaphore) with(ctx context.Context, work func() error) error {
	select {
	case s <- struct{}{}:
		defer func() { <-s }()
		return work()
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (s *Store) send(ctx context.Context, kind store.Kind, r request, reply any) error {
	if s.closed.Load() {
		return errClosed
	}
	if s.client.Load() == nil {
		if err := s.connectMu.with(ctx, func() error { return s.connect(ctx) }); err != nil {
			return err
		}
	}
	return s.limits[classOf(kind, r.method)].with(ctx, func() error {
		return s.client.Load().do(ctx, r, reply)
	})
}

// connect remembers no failure, so the next call tries afresh.
func (s *Store) connect(ctx context.Context) error {
	if s.client.Load() != nil {
		return nil
	}
	c, err := newClient(s.kubeconfig)
	if err != nil {
		return err
	}
	if err := s.checkLayout(ctx, c); err != nil {
		c.close()
		return err
	}
	s.client.Store(c)
	return nil
}

// checkLayout looks at the whole namespace, since a later layout may name its ConfigMaps differently and so read as empty.
func (s *Store) checkLayout(ctx context.Context, c *client) error {
	query := url.Values{"labelSelector": {layoutLabel + "," + layoutLabel + "!=" + layout}}
	var others configMapList
	if err := c.do(ctx, request{method: http.MethodGet, path: s.collection(), query: query}, &others); err != nil {
		return err
	}
	if others.Kind != "ConfigMapList" {
		return c.notKubernetesError(http.StatusOK)
	}
	if len(others.Items) > 0 {
		return others.Items[0].layoutError()
	}
	return nil
}
