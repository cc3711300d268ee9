package kubestore_test

import (
	"bytes"
	"encoding/json"
	"encoding/pem"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/tools/clientcmd/api"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store/kubestore"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/testing/teststores"
)

// TestMain keeps every test from the user's own clusters. client-go reads HOME
// before this runs, so it is KUBECONFIG that rules out ~/.kube/config.
func TestMain(m *testing.M) {
	home, err := os.MkdirTemp("", "kubestore-home-")
	must(err)
	defer os.RemoveAll(home)
	must(os.Setenv("HOME", home))
	must(os.Setenv("KUBECONFIG", filepath.Join(home, "absent")))
	must(os.Unsetenv("KUBERNETES_SERVICE_HOST"))
	must(os.Unsetenv("KUBERNETES_SERVICE_PORT"))
	m.Run()
}

func must(err error) {
	if err != nil {
		panic(err)
	}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func namespace(location teststores.Place) string {
	return strings.TrimPrefix(location.URL, "kubernetes://")
}

func open(t *testing.T, location teststores.Place) *kubestore.Store {
	t.Helper()
	s, err := kubestore.New(namespace(location), location.Kubeconfig)
	check(t, err)
	t.Cleanup(func() { check(t, s.Close()) })
	return s
}

func server(name string) store.Record {
	return store.Record{Kind: store.KindServer, Name: name, Data: []byte(`{}`)}
}

func create(t *testing.T, s store.Store, record store.Record) store.Record {
	t.Helper()
	var err error
	record.Version, err = s.Create(t.Context(), record)
	check(t, err)
	return record
}

// withKubeconfig returns the location with a changed copy of its kubeconfig.
func withKubeconfig(t *testing.T, location teststores.Place, edit func(*api.Cluster, *api.AuthInfo)) teststores.Place {
	t.Helper()
	config, err := clientcmd.LoadFromFile(location.Kubeconfig)
	check(t, err)
	edit(config.Clusters["test"], config.AuthInfos["test"])
	location.Kubeconfig = filepath.Join(t.TempDir(), "kubeconfig")
	check(t, clientcmd.WriteToFile(*config, location.Kubeconfig))
	return location
}

func restConfig(t *testing.T, location teststores.Place) *rest.Config {
	t.Helper()
	config, err := clientcmd.BuildConfigFromFlags("", location.Kubeconfig)
	check(t, err)
	return config
}

type object = map[string]any

// callAPI does to the namespace's ConfigMaps what a person would with kubectl.
func callAPI(t *testing.T, location teststores.Place, method, name string, body object) (reply object) {
	t.Helper()
	config := restConfig(t, location)
	client, err := rest.HTTPClientFor(config)
	check(t, err)
	encoded, err := json.Marshal(body)
	check(t, err)
	address, err := url.JoinPath(config.Host, "api/v1/namespaces", namespace(location), "configmaps", name)
	check(t, err)
	request, err := http.NewRequestWithContext(t.Context(), method, address, bytes.NewReader(encoded))
	check(t, err)
	response, err := client.Do(request)
	check(t, err)
	defer response.Body.Close()
	check(t, json.NewDecoder(response.Body).Decode(&reply))
	if response.StatusCode >= http.StatusMultipleChoices {
		t.Fatalf("%s %s: %v", method, name, reply)
	}
	return reply
}

// onlyConfigMap returns the namespace's one ConfigMap, and its metadata.
func onlyConfigMap(t *testing.T, location teststores.Place) (configMap, metadata object) {
	t.Helper()
	items := callAPI(t, location, http.MethodGet, "", nil)["items"].([]any)
	if len(items) != 1 {
		t.Fatalf("the namespace has %d ConfigMaps, want one", len(items))
	}
	return items[0].(object), items[0].(object)["metadata"].(object)
}

// proxy stands between a store and the real API server.
type proxy struct {
	teststores.Place
	server      *httptest.Server
	connections atomic.Int64
}

func newProxy(t *testing.T, location teststores.Place, handle func(w http.ResponseWriter, r *http.Request, apiServer http.Handler)) *proxy {
	t.Helper()
	config := rest.AnonymousClientConfig(restConfig(t, location))
	// The API server closes an HTTP/2 connection after a 401, which would fail the other tests' requests on it.
	config.NextProtos = []string{"http/1.1"}
	target, err := url.Parse(config.Host)
	check(t, err)
	forward := httputil.NewSingleHostReverseProxy(target)
	forward.ErrorLog = log.New(io.Discard, "", 0)
	forward.Transport, err = rest.TransportFor(config)
	check(t, err)

	p := &proxy{server: httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { handle(w, r, forward) }))}
	p.server.EnableHTTP2, p.server.Config.ErrorLog = true, forward.ErrorLog
	p.server.Config.ConnState = func(_ net.Conn, state http.ConnState) {
		if state == http.StateNew {
			p.connections.Add(1)
		}
	}
	p.server.StartTLS()
	t.Cleanup(p.server.Close)
	p.Place = withKubeconfig(t, location, func(cluster *api.Cluster, _ *api.AuthInfo) {
		cluster.Server = p.server.URL
		cluster.CertificateAuthorityData = pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: p.server.Certificate().Raw})
	})
	return p
}
