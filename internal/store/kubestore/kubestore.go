// Package kubestore implements store.Store on the Kubernetes API, with one ConfigMap for each record.
//
// It needs only a namespace, and no custom resources or controller. A record's version is its ConfigMap's resourceVersion,
// so the API server performs the compare-and-swap. Record names and labels can contain text that Kubernetes does not allow,
// so they are indexed by digest.
package kubestore

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
)

const pageSize = 500

// Store is a store.Store. A record's version is its ConfigMap's resourceVersion.
type Store struct {
	namespace, kubeconfig string

	limits    map[requestClass]semaphore
	connectMu semaphore
	client    atomic.Pointer[client]
	// namespaceKnown is set once the namespace has been seen, or the user turns out not to be allowed to look.
	namespaceKnown atomic.Bool
	closed         atomic.Bool
}

// MaxRecordBytes is what a ConfigMap holds.
func (s *Store) MaxRecordBytes() int { return maxSize }

// CheckNamespace fails unless Kubernetes would accept the name.
func CheckNamespace(namespace string) error {
	if len(validation.IsDNS1123Label(namespace)) > 0 {
		// The text is not quoted, as a mistyped URL may hold a password.
		return errors.New("a Kubernetes namespace is 1 to 63 lower-case letters, digits and hyphens, with no hyphen first or last. " +
			"Write the store as kubernetes://NAMESPACE; the cluster comes from the kubeconfig")
	}
	return nil
}

// New reads nothing until the store is first used. Without a path, the cluster is found as kubectl finds it.
func New(namespace, kubeconfigPath string) (*Store, error) {
	if err := CheckNamespace(namespace); err != nil {
		return nil, err
	}
	return &Store{namespace: namespace, kubeconfig: kubeconfigPath, limits: newLimits(), connectMu: make(semaphore, 1)}, nil
}

func (s *Store) String() string { return "kubernetes://" + s.namespace }

// Close drops the connections.
func (s *Store) Close() error {
	s.closed.Store(true)
	if c := s.client.Load(); c != nil {
		c.close()
	}
	return nil
}

// Get reads one record.
func (s *Store) Get(ctx context.Context, kind store.Kind, name string) (store.Record, error) {
	var found configMap
	err := s.send(ctx, kind, request{method: http.MethodGet, path: s.path(kind, name)}, &found)
	if isMissing(err, "configmaps") {
		if err := s.requireNamespace(ctx, kind); err != nil {
			return store.Record{}, err
		}
		return store.Record{}, store.ErrNotFound
	}
	if err != nil {
		return store.Record{}, s.classifyError(err)
	}
	s.namespaceKnown.Store(true)
	record, err := found.record(kind)
	return record, s.classifyError(err)
}

// List reads in pages, which the API server takes from one snapshot.
func (s *Store) List(ctx context.Context, kind store.Kind, filter store.Filter) ([]store.Record, error) {
	var records []store.Record
	query := url.Values{"labelSelector": {selector(kind, filter)}, "limit": {strconv.Itoa(pageSize)}}
	for {
		var page configMapList
		if err := s.send(ctx, kind, request{method: http.MethodGet, path: s.collection(), query: query}, &page); err != nil {
			return nil, s.classifyError(err)
		}
		for _, item := range page.Items {
			if item.isForeign(kind) {
				continue
			}
			record, err := item.record(kind)
			if err != nil {
				return nil, s.classifyError(err)
			}
			if matches(record, filter) {
				records = append(records, record)
			}
		}
		if page.Metadata.Continue == "" {
			break
		}
		query.Set("continue", page.Metadata.Continue)
	}
	if len(records) == 0 {
		return nil, s.requireNamespace(ctx, kind)
	}
	slices.SortFunc(records, func(a, b store.Record) int { return strings.Compare(a.Name, b.Name) })
	return records, nil
}

// Create adds a record.
func (s *Store) Create(ctx context.Context, record store.Record) (string, error) {
	record.Version = ""
	version, err := s.write(ctx, http.MethodPost, s.collection(), record)
	if hasReason(err, "AlreadyExists") {
		return "", store.ErrExists
	}
	return version, s.classifyError(err)
}

// Update replaces a record at its version.
func (s *Store) Update(ctx context.Context, record store.Record) (string, error) {
	if !isVersion(record.Version) {
		return "", store.ErrConflict
	}
	version, err := s.write(ctx, http.MethodPut, s.path(record.Kind, record.Name), record)
	return version, s.classifyWriteError(err)
}

// Delete removes a record at its version.
func (s *Store) Delete(ctx context.Context, kind store.Kind, name, version string) error {
	if !isVersion(version) {
		return store.ErrConflict
	}
	options := map[string]any{"apiVersion": "v1", "kind": "DeleteOptions", "preconditions": map[string]string{"resourceVersion": version}}
	return s.classifyWriteError(s.send(ctx, kind, request{method: http.MethodDelete, path: s.path(kind, name), body: options}, &struct{}{}))
}

func (s *Store) write(ctx context.Context, method, path string, record store.Record) (string, error) {
	object, err := newConfigMap(record)
	if err != nil {
		return "", err
	}
	var written struct{ Metadata metadata }
	err = s.send(ctx, record.Kind, request{method: method, path: path, body: object}, &written)
	return written.Metadata.ResourceVersion, err
}

// isVersion keeps out "" and every spelling of zero, which the API server takes to mean "whatever is stored".
func isVersion(version string) bool {
	return version != "" && version[0] != '0' && strings.Trim(version, "0123456789") == ""
}

// requireNamespace tells an empty namespace from a missing one, which the API server reads alike.
// A user who may not look has rights from a Role, and a Role's namespace exists.
func (s *Store) requireNamespace(ctx context.Context, kind store.Kind) error {
	if s.namespaceKnown.Load() {
		return nil
	}
	err := s.send(ctx, kind, request{method: http.MethodGet, path: "/api/v1/namespaces/" + s.namespace}, &struct{}{})
	if err != nil && !hasReason(err, "Forbidden") {
		return s.classifyError(err)
	}
	s.namespaceKnown.Store(true)
	return nil
}

func (s *Store) collection() string {
	return fmt.Sprintf("/api/v1/namespaces/%s/configmaps", s.namespace)
}

func (s *Store) path(kind store.Kind, name string) string {
	return s.collection() + "/" + objectName(kind, name)
}
