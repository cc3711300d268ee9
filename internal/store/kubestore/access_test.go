package kubestore_test

import (
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"k8s.io/client-go/tools/clientcmd/api"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/testing/teststores"
)

func TestAccess_FaultsAreImmediateAndClear(t *testing.T) {
	t.Parallel()
	const secret = "s3cret-t0ken"
	good := teststores.Kubernetes(t)
	token := restConfig(t, good).BearerToken
	file := func(text string) teststores.Place {
		path := filepath.Join(t.TempDir(), "config")
		check(t, os.WriteFile(path, []byte(text), 0o600))
		return teststores.Place{URL: good.URL, Kubeconfig: path}
	}
	user := func(info api.AuthInfo) teststores.Place {
		return withKubeconfig(t, good, func(_ *api.Cluster, user *api.AuthInfo) { *user = info })
	}
	answering := func(code int, body string) teststores.Place {
		return newProxy(t, good, func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
			w.Header().Set("Location", "/login")
			http.Error(w, body, code)
		}).Place
	}
	for name, test := range map[string]struct {
		location teststores.Place
		want     string
	}{
		"wrong token":        {user(api.AuthInfo{Token: secret}), "Log in again"},
		"token with newline": {user(api.AuthInfo{Token: secret + "\n"}), "line break"},
		"missing token file": {user(api.AuthInfo{TokenFile: filepath.Join(t.TempDir(), "token")}), "cannot be used"},
		"missing credential program": {user(api.AuthInfo{Exec: &api.ExecConfig{
			APIVersion: "client.authentication.k8s.io/v1", Command: filepath.Join(t.TempDir(), "login"), InteractiveMode: api.NeverExecInteractiveMode,
		}}), "credential program failed"},
		"another's namespace": {
			teststores.Place{URL: teststores.Kubernetes(t).URL, Kubeconfig: good.Kubeconfig}, "get, list, create, update and delete configmaps",
		},
		"missing namespace": {teststores.Place{URL: "kubernetes://absent", Kubeconfig: good.Kubeconfig}, "Check that the namespace exists"},
		"missing namespace, as admin": {
			teststores.Place{URL: "kubernetes://absent", Kubeconfig: teststores.KubernetesAdmin(t)}, "kubectl create namespace absent",
		},
		"untrusted certificate": {withKubeconfig(t, good, func(c *api.Cluster, _ *api.AuthInfo) { c.CertificateAuthorityData = nil }), "is not trusted"},
		"bad proxy URL": {
			withKubeconfig(t, good, func(c *api.Cluster, _ *api.AuthInfo) { c.ProxyURL = "ftp://me:" + secret + "@127.0.0.1" }), "proxy-url",
		},
		"missing kubeconfig": {teststores.Place{URL: good.URL, Kubeconfig: filepath.Join(t.TempDir(), "absent")}, "absent does not exist"},
		"no kubeconfig":      {teststores.Place{URL: good.URL}, "found no kubeconfig"},
		"empty kubeconfig":   {file(""), "found no kubeconfig"},
		"broken kubeconfig":  {file("token: *" + secret), "cannot be read as a kubeconfig"},
		"a web page":         {answering(http.StatusOK, "<html>"), "not as a Kubernetes API server"},
		"another API":        {answering(http.StatusOK, "{}"), "not as a Kubernetes API server"},
		"a proxy's 404":      {answering(http.StatusNotFound, "no route"), "not as a Kubernetes API server"},
		"a redirect":         {answering(http.StatusFound, ""), "HTTP 302"},
		"token echoed":       {answering(http.StatusForbidden, `{"kind":"Status","message":"not `+token+`"}`), "not ***"},
	} {
		t.Run(name, func(t *testing.T) {
			s := open(t, test.location)
			_, getErr := s.Get(t.Context(), store.KindMeta, "store")
			_, listErr := s.List(t.Context(), store.KindServer, store.Filter{})
			_, createErr := s.Create(t.Context(), server("n1"))
			for _, err := range []error{getErr, listErr, createErr} {
				wantPermanentError(t, err, test.location.URL, test.want)
				for _, unwanted := range []string{secret, token, "damaged"} {
					if strings.Contains(err.Error(), unwanted) {
						t.Errorf("error %q says %q", err, unwanted)
					}
				}
			}
		})
	}
}

func TestAccess_AdminReadsAnEmptyNamespaceAsEmpty(t *testing.T) {
	t.Parallel()
	s := open(t, teststores.Place{URL: teststores.Kubernetes(t).URL, Kubeconfig: teststores.KubernetesAdmin(t)})
	if _, err := s.Get(t.Context(), store.KindMeta, "store"); !errors.Is(err, store.ErrNotFound) {
		t.Errorf("Get: %v, want no such record", err)
	}
}

func TestKubeconfig_IsFoundAtFirstUse(t *testing.T) {
	location := teststores.Kubernetes(t)
	home := t.TempDir()
	t.Setenv("HOME", home)
	t.Setenv("KUBECONFIG", filepath.Join(home, "absent")+string(filepath.ListSeparator)+filepath.Join(home, "config"))
	fromEnvironment := open(t, teststores.Place{URL: location.URL})
	fromHome := open(t, teststores.Place{URL: location.URL, Kubeconfig: "~/config"})
	_, err := fromHome.Create(t.Context(), server("n1"))
	wantPermanentError(t, err, "does not exist")

	text, err := os.ReadFile(location.Kubeconfig)
	check(t, err)
	asSavedOnWindows := "\ufeff" + strings.ReplaceAll(string(text), ",", ",\r\n")
	check(t, os.WriteFile(filepath.Join(home, "config"), []byte(asSavedOnWindows), 0o600))
	create(t, fromEnvironment, server("n1"))
	create(t, fromHome, server("n2"))

	// A named file is the only one that counts.
	_, err = open(t, teststores.Place{URL: location.URL, Kubeconfig: "~/absent"}).Create(t.Context(), server("n3"))
	wantPermanentError(t, err, "does not exist")
}

func TestAccess_ExpiredTokenIsRefreshedAndTheRequestSentOnceMore(t *testing.T) {
	t.Parallel()
	direct := teststores.Kubernetes(t)
	accepted := "Bearer " + restConfig(t, direct).BearerToken
	// The plugin issues the tokens 1, 2, 3 and so on. The API server rejects all but the current one.
	const plugin = `echo >>"$0"; printf '{"apiVersion":"client.authentication.k8s.io/v1","kind":"ExecCredential","status":{"token":"%d"}}' $(wc -l <"$0")`
	var current, requests atomic.Int64
	p := newProxy(t, direct, func(w http.ResponseWriter, r *http.Request, apiServer http.Handler) {
		requests.Add(1)
		if r.Header.Get("Authorization") == fmt.Sprint("Bearer ", current.Load()) {
			r.Header.Set("Authorization", accepted)
		}
		apiServer.ServeHTTP(w, r)
	})
	s := open(t, withKubeconfig(t, p.Place, func(_ *api.Cluster, user *api.AuthInfo) {
		*user = api.AuthInfo{Exec: &api.ExecConfig{
			APIVersion: "client.authentication.k8s.io/v1", InteractiveMode: api.NeverExecInteractiveMode,
			Command: "sh", Args: []string{"-c", plugin, filepath.Join(t.TempDir(), "runs")},
		}}
	}))

	current.Store(2)
	n1 := create(t, s, server("n1"))
	current.Add(1)
	version, err := s.Update(t.Context(), n1)
	check(t, err)
	current.Add(1)
	if stored, err := s.Get(t.Context(), n1.Kind, n1.Name); err != nil || stored.Version != version {
		t.Fatalf("read version %q (%v), want %q", stored.Version, err, version)
	}

	current.Store(0)
	requests.Store(0)
	wantPermanentError(t, s.Delete(t.Context(), n1.Kind, n1.Name, version), "Log in again")
	if n := requests.Load(); n != 2 {
		t.Errorf("a login that stays refused cost %d requests, want 2", n)
	}
}
