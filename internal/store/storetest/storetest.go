// Package storetest is the conformance test suite for implementations of store.Store.
//
// The fleet's rules assume that all stores behave alike. Run checks that behaviour: for example, that exactly one of several
// racing writers wins, that a version is never reused, and that reads change nothing.
package storetest

import (
	"bytes"
	"errors"
	"maps"
	"slices"
	"testing"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
)

// Connect returns a new client of one and the same database each time. The suite closes it.
type Connect func() (store.Store, error)

// Run checks a store. newDatabase gives each test, in parallel, a database never written to.
func Run(t *testing.T, newDatabase func(t *testing.T) Connect) {
	for name, test := range map[string]func(*testing.T, Connect){
		"NewStoreReadsAsEmpty":            newStoreReadsAsEmpty,
		"RecordsOutliveTheirClient":       recordsOutliveTheirClient,
		"CreateRefusesTakenName":          createRefusesTakenName,
		"KindsHaveTheirOwnNames":          kindsHaveTheirOwnNames,
		"WritesNeedTheStoredVersion":      writesNeedTheStoredVersion,
		"VersionsNeverComeBack":           versionsNeverComeBack,
		"TextStaysText":                   textStaysText,
		"ReadsChangeNothing":              readsChangeNothing,
		"CancelledCallsChangeNothing":     cancelledCallsChangeNothing,
		"ListFiltersAndSorts":             listFiltersAndSorts,
		"FiltersFollowWrites":             filtersFollowWrites,
		"OneOfManyRacingWritersWins":      oneOfManyRacingWritersWins,
		"ConcurrentUpdatesAreNeverLost":   concurrentUpdatesAreNeverLost,
		"RefusedWritesSpareTheOthers":     failedWritesDoNotAffectOthers,
		"ListsNeverSeeHalfOfARelabelling": listsNeverSeeHalfOfARelabelling,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, newDatabase(t))
		})
	}
}

func open(t *testing.T, connect Connect) store.Store {
	t.Helper()
	s, err := connect()
	wantErr(t, "connect", err, nil)
	t.Cleanup(func() {
		if err := s.Close(); err != nil {
			t.Errorf("Close: %v", err)
		}
	})
	return s
}

type labels = map[string]string

func server(name, holder string, l labels) store.Record {
	return store.Record{Kind: store.KindServer, Name: name, Holder: holder, Labels: l, Data: []byte(`{}`)}
}

func create(t *testing.T, s store.Store, record store.Record) store.Record {
	t.Helper()
	var err error
	record.Version, err = s.Create(t.Context(), record)
	wantErr(t, "Create", err, nil)
	return record
}

func update(t *testing.T, s store.Store, record store.Record) store.Record {
	t.Helper()
	var err error
	record.Version, err = s.Update(t.Context(), record)
	wantErr(t, "Update", err, nil)
	return record
}

func remove(t *testing.T, s store.Store, record store.Record) {
	t.Helper()
	wantErr(t, "Delete", s.Delete(t.Context(), record.Kind, record.Name, record.Version), nil)
}

func wantErr(t *testing.T, call string, got, want error) {
	t.Helper()
	if !errors.Is(got, want) {
		t.Fatalf("%s: error %v, want %v", call, got, want)
	}
}

func equal(a, b store.Record) bool {
	return a.Kind == b.Kind && a.Name == b.Name && a.Version == b.Version && a.Holder == b.Holder &&
		maps.Equal(a.Labels, b.Labels) && bytes.Equal(a.Data, b.Data)
}

func wantStored(t *testing.T, s store.Store, want store.Record) {
	t.Helper()
	got, err := s.Get(t.Context(), want.Kind, want.Name)
	wantErr(t, "Get", err, nil)
	if !equal(got, want) {
		t.Fatalf("Get = %.300q, want %.300q", got, want)
	}
}

func wantServers(t *testing.T, s store.Store, filter store.Filter, want ...store.Record) {
	t.Helper()
	got, err := s.List(t.Context(), store.KindServer, filter)
	wantErr(t, "List", err, nil)
	if !slices.EqualFunc(got, want, equal) {
		t.Fatalf("List = %.300q, want %.300q", got, want)
	}
}
