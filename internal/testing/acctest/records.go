package acctest

import (
	"encoding/json"
	"errors"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store/storeurl"
)

// RawRecords returns every record as the store keeps it, by "kind/name".
func (l *Lab) RawRecords() map[string]store.Record {
	l.t.Helper()
	s, err := storeurl.Open(l.Store, storeurl.Options{Kubeconfig: l.Kubeconfig})
	if err != nil {
		l.t.Fatal(err)
	}
	defer func() { _ = s.Close() }()
	all := map[string]store.Record{}
	for _, kind := range store.Kinds {
		records, err := s.List(l.t.Context(), kind, store.Filter{})
		if err != nil {
			l.t.Fatal(err)
		}
		for _, record := range records {
			all[string(kind)+"/"+record.Name] = record
		}
	}
	return all
}

// WritesNothing checks that do changes no record, and that no BMC gets a write meanwhile.
func (l *Lab) WritesNothing(do func()) {
	l.t.Helper()
	before := l.RawRecords()
	l.Sim.ResetRecord()
	do()
	for key, record := range l.RawRecords() {
		if before[key].Version != record.Version {
			l.t.Errorf("the record %s was written: %s", key, record.Data)
		}
		delete(before, key)
	}
	for key := range before {
		l.t.Errorf("the record %s was deleted", key)
	}
	for _, b := range l.Sim.BMCs() {
		if writes := b.Writes(); len(writes) > 0 {
			l.t.Errorf("%s got the writes %v", b.Name(), writes)
		}
	}
}

// Recoverable returns the servers, claims and locks as JSON, less what a recovery from Terraform's state does not bring back.
func (l *Lab) Recoverable() string {
	l.t.Helper()
	db := l.open()
	defer func() { _ = db.Close() }()
	servers, serversErr := db.Servers.List(l.t.Context(), store.Filter{})
	claims, claimsErr := db.Claims.List(l.t.Context(), store.Filter{})
	locks, locksErr := db.Locks.List(l.t.Context(), store.Filter{})
	for _, s := range servers {
		s.Format, s.Write, s.Generation, s.Events, s.LastSeen, s.Progress = 0, "", 0, nil, store.LastSeen{}, nil
	}
	for _, c := range claims {
		c.Format, c.Write, c.Generation, c.Epoch = 0, "", 0, 0
	}
	for _, lock := range locks {
		lock.Format, lock.Write, lock.Generation = 0, "", 0
	}
	text, err := json.MarshalIndent([]any{servers, claims, locks}, "", " ")
	if err := errors.Join(serversErr, claimsErr, locksErr, err); err != nil {
		l.t.Fatal(err)
	}
	return string(text)
}
