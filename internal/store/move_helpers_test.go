package store_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store/storeurl"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/testing/teststores"
)

func openPlace(t *testing.T, place teststores.Place) store.Store {
	t.Helper()
	s, err := storeurl.Open(place.URL, storeurl.Options{Kubeconfig: place.Kubeconfig})
	must(t, err)
	t.Cleanup(func() { _ = s.Close() })
	return s
}

// stock fills a store with a small fleet, in which one record has fields that only a later release knows.
func stock(t *testing.T, s store.Store) store.Store {
	t.Helper()
	db := store.NewDB(s)
	_, err := db.EnsureID(t.Context())
	must(t, err)
	must(t, db.Claims.Create(t.Context(), &store.Claim{Name: "db", ID: "CLAIM", Members: []string{"n1"}}))
	must(t, db.Servers.Create(t.Context(), &store.Server{
		Name: "n1", Declared: store.Declared{Labels: map[string]string{"rack": "r1"}},
		Binding: &store.Binding{ClaimName: "db", ClaimID: "CLAIM", Install: &store.Install{}}, State: store.StateProvisioned,
	}))
	_, err = s.Create(t.Context(), store.Record{
		Kind: store.KindIdentity, Name: "uuid-1", Data: []byte(`{"format":1,"key":"uuid-1","later":{"big":9007199254740993,"text":"<é>"}}`),
	})
	must(t, err)
	return s
}

// dump describes a store's identity and every other record by value.
func dump(t *testing.T, s store.Store) map[string]string {
	t.Helper()
	described := map[string]string{}
	for _, record := range allRecords(t, s) {
		var doc map[string]any
		decoder := json.NewDecoder(strings.NewReader(string(record.Data)))
		decoder.UseNumber()
		must(t, decoder.Decode(&doc))
		if record.Kind == store.KindMeta {
			doc = map[string]any{"id": doc["id"]}
		}
		described[string(record.Kind)+"/"+record.Name] = fmt.Sprint(record.Holder, record.Labels, doc)
	}
	return described
}

func allRecords(t *testing.T, stores ...store.Store) (all []store.Record) {
	t.Helper()
	for _, s := range stores {
		for _, kind := range store.Kinds {
			records, err := s.List(t.Context(), kind, store.Filter{})
			must(t, err)
			all = append(all, records...)
		}
	}
	return all
}

func equal(t *testing.T, what string, got, want any) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s:\n got %+v\nwant %+v", what, got, want)
	}
}

func fails(t *testing.T, err error, phrase string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), phrase) {
		t.Errorf("got %v, want an error with %q", err, phrase)
	}
}

func move(t *testing.T, from, to store.Store) error {
	_, err := store.NewDB(from).MoveTo(t.Context(), store.NewDB(to))
	return err
}

func inUse(t *testing.T, s store.Store) bool {
	id, err := store.NewDB(s).ID(t.Context())
	return id != "" && err == nil
}

func isMoved(err error) bool {
	_, moved := errors.AsType[*store.MovedError](err)
	return moved
}

// interceptedStore passes every call through around.
type interceptedStore struct {
	store.Store
	around func(call func() error) error
}

func (s interceptedStore) Get(ctx context.Context, kind store.Kind, name string) (record store.Record, err error) {
	err = s.around(func() error { record, err = s.Store.Get(ctx, kind, name); return err })
	return record, err
}

func (s interceptedStore) List(ctx context.Context, kind store.Kind, filter store.Filter) (records []store.Record, err error) {
	err = s.around(func() error { records, err = s.Store.List(ctx, kind, filter); return err })
	return records, err
}

func (s interceptedStore) Create(ctx context.Context, record store.Record) (version string, err error) {
	err = s.around(func() error { version, err = s.Store.Create(ctx, record); return err })
	return version, err
}

func (s interceptedStore) Update(ctx context.Context, record store.Record) (version string, err error) {
	err = s.around(func() error { version, err = s.Store.Update(ctx, record); return err })
	return version, err
}

func (s interceptedStore) Delete(ctx context.Context, kind store.Kind, name, version string) error {
	return s.around(func() error { return s.Store.Delete(ctx, kind, name, version) })
}

var errKilled = errors.New("killed")

// killAt carries out the nth call and loses its reply, and fails all later ones unmade.
// To the stores, a kill before a call is a kill after the one before it.
func killAt(n int) func(func() error) error {
	var calls atomic.Int64
	return func(call func() error) error {
		switch made := int(calls.Add(1)); {
		case made < n:
			return call()
		case made == n:
			_ = call()
		}
		return errKilled
	}
}

// before runs meanwhile ahead of the nth call, and records that it has.
func before(n int, ran *bool, meanwhile func()) func(func() error) error {
	var calls atomic.Int64
	return func(call func() error) error {
		if int(calls.Add(1)) == n {
			*ran = true
			meanwhile()
		}
		return call()
	}
}
