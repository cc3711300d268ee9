package store_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/hardware"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
)

func checkFixture(t *testing.T, s store.Store, format int) {
	ctx, db := t.Context(), store.NewDB(s)
	id, err := db.ID(ctx)
	must(t, err)
	equal(t, "the identity's length", len(id), 26)
	claimIDs := checkClaims(t, s)
	checkServers(t, s, claimIDs, format)

	locks, err := db.Locks.List(ctx, store.Filter{})
	must(t, err)
	owners := map[string]int{}
	for _, lock := range locks {
		owners[lock.Server]++
		keepsEveryField(t, s, store.KindIdentity, lock.Key, lock)
	}
	equal(t, "locks", owners, map[string]int{"free": 4, "held": 4, "leaving": 4, "legacy": 4, "pooled": 4, "quarantined": 4, "stuck": 4})

	history, err := db.Histories.Get(ctx, "skewed")
	must(t, err)
	equal(t, "the history", describeEvents(t, history.Events), "check_failed skewed acme/prod")
	equal(t, "its reason names the check", strings.Contains(history.Events[0].Reason, "KubernetesVersionSkew"), true)
	keepsEveryField(t, s, store.KindHistory, history.Name, history)

	held, heldErr := db.Servers.List(ctx, store.Filter{Holder: new(claimIDs["db"])})
	racked, rackedErr := db.Servers.List(ctx, store.Filter{Labels: map[string]string{"rack": "r1"}})
	workers, workersErr := db.Claims.List(ctx, store.InCluster("prod", store.RoleWorker))
	set, setErr := db.Servers.List(ctx, store.InSet(fixtureSet))
	must(t, errors.Join(heldErr, rackedErr, workersErr, setErr))
	equal(t, "records by holder, label, cluster and set", []int{len(held), len(racked), len(workers), len(set)}, []int{1, 6, 1, min(format-1, 1)})
	_, err = db.Servers.Change(ctx, "free", func(s *store.Server) error { s.Declared.Cordoned = true; return nil })
	must(t, err)
}

func checkClaims(t *testing.T, s store.Store) (ids map[string]string) {
	wanted := []store.Claim{
		{Name: "batch", Epoch: 1, Settings: fixtureSettings("stuck", store.ReleasePowerOff)},
		{Name: "cache", Finished: true, Members: []string{"leaving"}, Epoch: 2, Settings: fixtureSettings("leaving", store.ReleaseKeepRunning)},
		{Name: "db", Finished: true, Members: []string{"held"}, Epoch: 2, Former: []string{"acme/staging"}, Settings: fixtureSettings("held", store.ReleasePowerOff)},
		{Name: "web", Epoch: 1, Settings: fixtureSettings("held", store.ReleaseKeepRunning)},
		{
			Name: "workers", Pool: true, Finished: true, Members: []string{"pooled"}, Epoch: 2,
			Settings: fixturePool("1.33.4"), Pending: []store.Kubernetes{*fixturePool("1.34.1").Kubernetes},
		},
	}
	claims, err := store.NewDB(s).Claims.List(t.Context(), store.Filter{})
	must(t, err)
	if len(claims) != len(wanted) {
		t.Fatalf("%d claims, want %d", len(claims), len(wanted))
	}
	ids = map[string]string{}
	for i, c := range claims {
		ids[c.Name] = c.ID
		equal(t, c.Name, store.Claim{
			Name: c.Name, Pool: c.Pool, Finished: c.Finished, Members: c.Members, Epoch: c.Epoch, Former: c.Former, Settings: c.Settings, Pending: c.Pending,
		}, wanted[i])
		equal(t, c.Name+"'s owner", []any{c.Workspace, len(c.ID), len(c.Token), c.Owner != "", c.CreatedAt.IsZero()}, []any{"acme/prod", 26, 26, true, false})
		op := c.Operation
		equal(t, c.Name+" is at work", op != nil && op.ID != "" && !op.StartedAt.IsZero() && op.Heartbeat > 0, c.Name == "web")
		keepsEveryField(t, s, store.KindClaim, c.Name, c)
	}
	return ids
}

func checkServers(t *testing.T, s store.Store, claimIDs map[string]string, format int) {
	// Since format 2, a release that fails is cancelled.
	leaving := "provisioned, by cache at epoch 2, written, powered on, installed 1"
	if format == 1 {
		leaving = "deprovisioning, by cache at epoch 2, written, powered on, installed 1, release keep_running rollback=false"
	}
	wanted := []struct {
		name, quarantine, events, progress string
		power                              hardware.PowerState
	}{
		{name: "free", power: hardware.PowerOff, progress: "available"},
		{
			name: "held", power: hardware.PowerOn, events: "bound db acme/staging; booted db acme/staging",
			progress: "provisioned, by db at epoch 1, written, powered on, installed 1",
		},
		{name: "leaving", power: hardware.PowerOn, events: "bound cache acme/prod; booted cache acme/prod", progress: leaving},
		{name: "legacy", power: hardware.PowerOff, progress: "available"},
		{
			name: "pooled", power: hardware.PowerOn, events: "bound workers acme/prod; booted workers acme/prod; booted workers acme/prod",
			progress: "provisioning, by workers at epoch 2, written, powered on, installed 2, boot 2 started, media",
		},
		{
			name: "quarantined", power: hardware.PowerOff, quarantine: "the claim was released", progress: "quarantined",
			events: "bound old acme/prod; booted old acme/prod; quarantined old acme/prod",
		},
		{
			name: "stuck", power: hardware.PowerOff, events: "bound batch acme/prod",
			progress: "deprovisioning, by batch at epoch 1, written, powered on, boot 1 armed, release power_off rollback=true, power-on sent",
		},
	}
	servers, err := store.NewDB(s).Servers.List(t.Context(), store.Filter{})
	must(t, err)
	if len(servers) != len(wanted) {
		t.Fatalf("%d servers, want %d", len(servers), len(wanted))
	}
	for i, server := range servers {
		want, declared, facts := wanted[i], fixtureLegacy, fixtureLegacyFacts
		if n := slices.Index(fixtureRedfishNames, want.name); n >= 0 {
			declared, facts = fixtureDeclared(want.name), fixtureFacts(n)
			facts.Profile.CertificateSHA256 = server.Facts.Profile.CertificateSHA256
			equal(t, want.name+"'s pin's length", len(facts.Profile.CertificateSHA256), 64)
		}
		seen := store.LastSeen{Power: want.power, Health: hardware.HealthOK}
		if format > 1 {
			facts.SeedSlot, facts.SecureErase, seen.Time = hardware.SeedSlotWithCD, hardware.SecureEraseNotAll, server.LastSeen.Time
			equal(t, want.name+" was never seen", seen.Time.IsZero(), false)
			switch want.name {
			case "legacy":
				facts.SeedSlot = hardware.SeedSlotNone
			case fixtureSetServer:
				declared.Set = fixtureSet
			}
		}
		var quarantine string
		if server.Quarantine != nil && !server.Quarantine.Since.IsZero() {
			quarantine = server.Quarantine.Reason
		}
		equal(t, "name, ID, quarantine and events", []any{server.Name, len(server.ID), quarantine, describeEvents(t, server.Events)},
			[]any{want.name, 26, want.quarantine, want.events})
		equal(t, want.name+" as declared", server.Declared, declared)
		equal(t, want.name+"'s facts", server.Facts, facts)
		equal(t, want.name+" as last seen", server.LastSeen, seen)
		equal(t, want.name+"'s progress", describeProgress(server), want.progress)
		if b := server.Binding; b != nil {
			equal(t, want.name+"'s claim's ID", b.ClaimID, claimIDs[b.ClaimName])
		}
		keepsEveryField(t, s, store.KindServer, server.Name, server)
	}
}

func describeProgress(s *store.Server) string {
	words := []string{string(s.State)}
	say := func(holds bool, format string, args ...any) {
		if holds {
			words = append(words, fmt.Sprintf(format, args...))
		}
	}
	if b := s.Binding; b != nil {
		say(true, "by %s at epoch %d", b.ClaimName, b.Epoch)
		say(b.Written, "written")
		say(b.PoweredOn, "powered on")
		if b.Install != nil && b.Install.Revision != nil {
			say(true, "installed %s", *b.Install.Revision)
		}
		say(b.Install != nil && b.Install.Adopted, "adopted")
		if b.Boot != nil {
			say(true, "boot %s %s", b.Boot.Revision, b.Boot.Stage)
		}
		if b.Release != nil {
			say(true, "release %s rollback=%t", b.Release.OnRelease, b.Release.Rollback)
		}
	}
	say(s.Step != nil && s.Step.Name == "power_on", "power-on sent")
	say(s.MediaInserted, "media")
	return strings.Join(words, ", ")
}

func describeEvents(t *testing.T, events []store.Event) string {
	var lines []string
	for _, event := range events {
		equal(t, "an event has a time and a reason", !event.Time.IsZero() && event.Reason != "", true)
		lines = append(lines, event.Kind+" "+event.Claim+" "+event.Workspace)
	}
	return strings.Join(lines, "; ")
}

// keepsEveryField catches a field that was renamed or dropped, which would otherwise read as zero.
func keepsEveryField(t *testing.T, s store.Store, kind store.Kind, name string, doc any) {
	t.Helper()
	record, err := s.Get(t.Context(), kind, name)
	must(t, err)
	rewritten, err := json.Marshal(doc)
	must(t, err)
	var stored, read any
	must(t, errors.Join(json.Unmarshal(record.Data, &stored), json.Unmarshal(rewritten, &read)))
	var compare func(path string, stored, read any)
	compare = func(path string, stored, read any) {
		object, isObject := stored.(map[string]any)
		list, isList := stored.([]any)
		readObject, _ := read.(map[string]any)
		readList, _ := read.([]any)
		switch {
		case isObject:
			for key, value := range object {
				// Format 2 replaced these, and describeProgress checks what became of them.
				if key != "annotations" && key != "leaving" {
					compare(path+"."+key, value, readObject[key])
				}
			}
		case isList && len(list) == len(readList):
			for i := range list {
				compare(fmt.Sprint(path, ".", i), list[i], readList[i])
			}
		default:
			equal(t, path, read, stored)
		}
	}
	compare(name, stored, read)
}
