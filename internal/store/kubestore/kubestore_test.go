package kubestore_test

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store/kubestore"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store/storetest"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/testing/teststores"
)

func TestStore(t *testing.T) {
	t.Parallel()
	storetest.Run(t, func(t *testing.T) storetest.Connect {
		location := teststores.Kubernetes(t)
		return func() (store.Store, error) { return kubestore.New(namespace(location), location.Kubeconfig) }
	})
}

// wantPermanentError wants an error that says these things, and that nobody retries or takes for an answer about a record.
func wantPermanentError(t *testing.T, err error, words ...string) {
	t.Helper()
	for _, wrong := range []error{nil, store.ErrUnavailable, store.ErrNotFound, store.ErrConflict, store.ErrExists} {
		if errors.Is(err, wrong) {
			t.Fatalf("error %v, want a final one that says %q", err, words)
		}
	}
	for _, word := range words {
		if !strings.Contains(err.Error(), word) {
			t.Errorf("error %q does not say %q", err, word)
		}
	}
}

func TestCheckNamespace(t *testing.T) {
	for name, valid := range map[string]bool{
		"fleet": true, "0-a": true, strings.Repeat("a", 63): true,
		"": false, "Fleet": false, "a.b": false, "a/b": false, "-a": false, "..": false, strings.Repeat("a", 64): false,
	} {
		_, err := kubestore.New(name, "")
		if (err == nil) != valid || (kubestore.CheckNamespace(name) == nil) != valid {
			t.Errorf("namespace %q: error %v, want valid = %t", name, err, valid)
		}
	}
}

func TestNames_ThatLookAlikeStayApart(t *testing.T) {
	t.Parallel()
	s := open(t, teststores.Kubernetes(t))
	long := strings.Repeat("a", 252)
	names := []string{"a-b", "a.b", long + "a", long + "b"}
	for _, name := range names {
		create(t, s, server(name))
	}
	for _, name := range names {
		if got, err := s.Get(t.Context(), store.KindServer, name); err != nil || got.Name != name {
			t.Errorf("Get(%q) = %q, %v", name, got.Name, err)
		}
	}
}

// Stores in use depend on every part of this.
func TestLayout_IsStable(t *testing.T) {
	t.Parallel()
	location := teststores.Kubernetes(t)
	create(t, open(t, location), store.Record{Kind: store.KindServer, Name: "r1.n1", Holder: "db", Labels: map[string]string{"rack": "r1"}, Data: []byte(`{}`)})
	configMap, metadata := onlyConfigMap(t, location)
	got := fmt.Sprintln(metadata["name"], metadata["labels"], configMap["data"])
	want := "baremetal-server-r1-n1-df94051d22dd5606f0f6e3d442c2702f " +
		"map[baremetal-tf/holder:7bdc25d1694ef984782a16f6f1710c1c baremetal-tf/kind:server baremetal-tf/layout:1 " +
		"label.baremetal-tf/8e9d1a8d5b1863f1e99ed1bd8a1b7bd1:82f3e9c695dc6b8d1b11818d5701919e] " +
		`map[holder:db labels:{"rack":"r1"} name:r1.n1 record:{}]` + "\n"
	if got != want {
		t.Errorf("got  %swant %s", got, want)
	}
}

func TestLayout_NewerIsRefusedUntouched(t *testing.T) {
	t.Parallel()
	location := teststores.Kubernetes(t)
	running := open(t, location)
	n1 := create(t, running, server("n1"))
	configMap, metadata := onlyConfigMap(t, location)
	metadata["labels"].(object)["baremetal-tf/layout"] = "2"
	n1.Version = callAPI(t, location, http.MethodPut, metadata["name"].(string), configMap)["metadata"].(object)["resourceVersion"].(string)

	fresh := open(t, location)
	_, getErr := running.Get(t.Context(), n1.Kind, n1.Name)
	_, listErr := running.List(t.Context(), n1.Kind, store.Filter{})
	_, otherErr := fresh.Get(t.Context(), store.KindMeta, "store")
	_, createErr := fresh.Create(t.Context(), server("n2"))
	_, updateErr := fresh.Update(t.Context(), n1)
	for _, err := range []error{getErr, listErr, otherErr, createErr, updateErr, fresh.Delete(t.Context(), n1.Kind, n1.Name, n1.Version)} {
		wantPermanentError(t, err, "layout 2", "Upgrade the provider")
	}
	if _, metadata := onlyConfigMap(t, location); metadata["resourceVersion"] != n1.Version {
		t.Error("the ConfigMap was written to")
	}
}

func TestList_IgnoresOtherConfigMaps(t *testing.T) {
	t.Parallel()
	location := teststores.Kubernetes(t)
	s := open(t, location)
	n1 := create(t, s, server("n1"))
	configMap, metadata := onlyConfigMap(t, location)
	for _, other := range []object{
		{"metadata": object{"name": "kube-root-ca.crt"}, "data": object{"ca.crt": "x"}},
		{"metadata": object{"name": "same-labels", "labels": metadata["labels"]}},
		{"metadata": object{"name": metadata["name"].(string) + "-backup", "labels": metadata["labels"]}, "data": configMap["data"]},
	} {
		callAPI(t, location, http.MethodPost, "", other)
	}
	if got, err := open(t, location).List(t.Context(), n1.Kind, store.Filter{}); err != nil || len(got) != 1 || got[0].Version != n1.Version {
		t.Errorf("List = %q, %v; want n1 alone", got, err)
	}
}

func TestRecord_EditedByHandIsNotMisread(t *testing.T) {
	t.Parallel()
	location := teststores.Kubernetes(t)
	s := open(t, location)
	create(t, s, server("n1"))
	edit := func(key, value string) {
		configMap, metadata := onlyConfigMap(t, location)
		configMap["data"].(object)[key] = value
		callAPI(t, location, http.MethodPut, metadata["name"].(string), configMap)
	}

	edit("holder", "db")
	if got, err := s.List(t.Context(), store.KindServer, store.Filter{Holder: new("")}); err != nil || len(got) != 0 {
		t.Errorf("free servers = %q, %v; want none, whatever the label says", got, err)
	}
	edit("labels", "rack: r1")
	_, err := s.Get(t.Context(), store.KindServer, "n1")
	wantPermanentError(t, err, "baremetal-server-n1-", "damaged")
	_, err = s.List(t.Context(), store.KindServer, store.Filter{})
	wantPermanentError(t, err, "baremetal-server-n1-", "damaged")
}

func TestUpdate_IsNeverUnconditionalAndNeverCreates(t *testing.T) {
	t.Parallel()
	location := teststores.Kubernetes(t)
	s := open(t, location)
	n1 := create(t, s, server("n1"))
	for _, version := range []string{"", "0", "00", "+0", " ", "1"} {
		for _, record := range []store.Record{server("n1"), server("absent")} {
			record.Version = version
			if _, err := s.Update(t.Context(), record); !errors.Is(err, store.ErrConflict) {
				t.Errorf("Update of %s at %q: %v, want a conflict", record.Name, version, err)
			}
		}
	}
	if _, metadata := onlyConfigMap(t, location); metadata["resourceVersion"] != n1.Version {
		t.Error("the ConfigMap was written to")
	}
}

func TestRecord_OverOneMiBIsRefused(t *testing.T) {
	t.Parallel()
	s := open(t, teststores.Kubernetes(t))
	record := server("n1")
	record.Data = fmt.Appendf(nil, "%q", strings.Repeat("x", 1<<20-300))
	record = create(t, s, record)
	record.Data = fmt.Appendf(nil, "%q", strings.Repeat("x", 1<<20))
	_, err := s.Update(t.Context(), record)
	wantPermanentError(t, err, `server record "n1"`, "1 MiB", "PostgreSQL")
}
